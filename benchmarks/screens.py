"""How long `why`, `broken` and the requests of each console screen take for a large crawler.

A screen's time is the sum of its requests, although the console sends some side by side. A command
is timed whole, and again inside a process that has done its imports. Wall times are medians.
"""

import argparse
import contextlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import psutil

from benchmarks.large_crawler import ELSEWHERE, SHOP, SITE, fill, url_of
from benchmarks.tables import print_table
from crawlerproj.cli.fast_startup import start_quickly
from crawlerproj.cli.parser import parse
from crawlerproj.core.model.entity import entity_id
from crawlerproj.processing.summaries.summarizer import summarize
from crawlerproj.stores.local.local_servers import local_servers
from tests.support.cli import Cli
from tests.web.conftest import Api

SERVERS = []
_NUMBERS = count(1)
PAGE = url_of(1234)
CONNECTOR = {"type": "product", "pages": ["/products/*"], "fields": {"name": "h1::text"}}
COMMANDS = {
    "why, a crawled page": ["why", "shop", PAGE],
    "why, linked from every page": ["why", "shop", url_of(100)],
    "why, linked but not crawled": ["why", "shop", "https://a.example/1234"],
    "why, the same from every page": ["why", "shop", ELSEWHERE],
    "why, unknown": ["why", "shop", f"{SITE}/nowhere"],
    "broken": ["broken", "shop"],
}


def records_with(**filters):
    query = filters | {"type": "Product"}
    return [("/search-status", {}), ("/table", query), ("/table/rows", query)]


# A path is under the crawler's, unless it starts with /v1. Each of its screens also reads "".
SCREENS = {
    "Crawlers": [("/v1/me", {}), ("/v1/crawlers", {})],
    "Brands": [("/v1/brands", {}), ("/v1/brands/default", {})],
    "Fleet": [("/v1/fleet", {})],
    "Overview": [("/executions/latest", {}), ("/page-counts", {}), ("/status", {})],
    "Pages": [("/pages", {})],
    "Pages, failed": [("/pages", {"outcome": "failed"})],
    "A page": [(path, {"url": PAGE}) for path in ("/why", "/text", "/diff", "/changes")],
    "A page in the menu": [("/why", {"url": url_of(100)}), ("/text", {"url": url_of(100)})],
    "Problems": [("/broken", {}), ("/problems", {}), ("/search-status", {})],
    "Search, before a query": [("/search-status", {}), ("/entity-types", {}), ("/tokens", {})],
    "Queries": [("/queries", {})],
    "Records": records_with(),
    "Records, with a word": records_with(q="S{}"),
    "Records, by a field": records_with(field="offers.price", contains="{}.90"),
    "Records of the shop": [(p, {"type": "Organization"}) for p in ("/table", "/table/rows")],
    "A record": [
        (f"/entities/{entity_id('Product', PAGE)}", {}),
        ("/changes", {"entity": entity_id("Product", PAGE), "newest_first": True}),
    ],
    "A record on every page": [
        (f"/entities/{SHOP}", {}),
        ("/changes", {"entity": SHOP, "newest_first": True}),
    ],
    "Connectors, choosing a page": [("/editor/groups", {}), ("/editor/pages", {"limit": 20})],
    "Connectors, seeking a page": [("/editor/pages", {"limit": 20, "q": "item-99998"})],
    "Connectors, the editor": [("/editor/groups", {"url": PAGE}), ("/editor/page", {"url": PAGE})],
    "Connectors, the preview": [("/preview", {"connector": CONNECTOR, "url": PAGE})],
    "Changes of records": [
        ("/changes", {"entities": True, "limit": 1}),
        ("/changes", {"entities": True, "newest_first": True}),
    ],
    "Changes of pages": [("/changes", {"newest_first": True})],
    "Review": [("/holds", {"limit": 1000})],
    "Link graph": [("/graph", {"format": "html", "inline": True})],
    "Link graph by site": [("/graph", {"format": "html", "inline": True, "sites": True})],
    "Plan": [("/plan", {})],
    "History": [("/executions", {})],
    "Settings": [("/alerts", {}), ("/alerts/status", {}), ("/webhook/deliveries", {})],
}


def measure(action, runs):
    """The median wall time, and the mean CPU time of this process, its children and the servers."""

    def cpu_s():
        own = sum(psutil.Process().cpu_times()[:4])
        return own + sum(sum(server.cpu_times()[:2]) for server in SERVERS)

    action()
    times, before = [], cpu_s()
    for _ in range(runs):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times), (cpu_s() - before) / runs


def time_commands(cli, wanted, runs):
    def whole(words):
        command = [sys.executable, "-m", "crawlerproj", *words]
        assert subprocess.run(command, env=cli.env, stdout=subprocess.PIPE, check=True).stdout

    def after_imports(words):
        arguments = parse(words)
        with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            assert arguments.handler(arguments) == 0

    cli.env.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= cli.env
    yield "Command, seconds", "whole", "its CPU", "after imports", "its CPU"
    for name, words in COMMANDS.items():
        if wanted in name:
            ways = (partial(way, words) for way in (whole, after_imports))
            yield name, *(f"{seconds:.3f}" for way in ways for seconds in measure(way, runs))


def time_screens(client, wanted, runs):
    def show(requests):
        number = next(_NUMBERS)
        for path, values in ([] if requests[0][0].startswith("/v1") else [("", {})]) + requests:
            url = path if path.startswith("/v1") else f"/v1/crawlers/shop{path}"
            # Each run filters by another text, so that none finds the last one's result.
            query = {k: v.format(number) if isinstance(v, str) else v for k, v in values.items()}
            reply = (
                client.post(url, json=query)
                if path == "/preview"
                else client.get(url, params=query)
            )
            assert reply.is_success, f"{path}: {reply.text}"

    yield "Screen, seconds", "all requests", "their CPU"
    for name, requests in SCREENS.items():
        if wanted in name:
            yield name, *(f"{seconds:.3f}" for seconds in measure(partial(show, requests), runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000, help="at least 2000")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--home", type=Path, help="keep the filled stores here, and use them again")
    parser.add_argument("--only", default="", help="only the rows with this in their name")
    parser.add_argument("--no-summaries", action="store_true", help="as while a crawl runs")
    arguments = parser.parse_args()
    start_quickly()
    with contextlib.ExitStack() as cleanup:
        home = arguments.home or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        home.mkdir(exist_ok=True)
        for server in local_servers(home):
            cleanup.callback(server.stop)
        cli = Cli(home, home)
        cleanup.callback(cli.close)
        api, records = Api(cli), cli.backends.records
        api.operator.timeout = 600
        api.brand("default")
        if not (crawler := records.crawlers.find("default", "shop")):
            api.operator.save("shop", f"{SITE}/")
            fill(cli.backends, crawler := records.crawlers.get("default", "shop"), arguments.pages)
        if arguments.no_summaries:
            records.summaries.delete_all(crawler.id)
        else:
            records.summaries.claims.end_cooldown(crawler.id)
            started = time.process_time()
            summarize(cli.backends, crawler.id)
            print(f"Summaries: {time.process_time() - started:.1f} s of the processor's CPU\n")
        SERVERS.extend(map(psutil.Process, (api.running.process.pid, local_servers(home)[1].pid)))
        print_table(*time_commands(cli, arguments.only, arguments.runs))
        print_table(*time_screens(api.operator, arguments.only, arguments.runs))


if __name__ == "__main__":
    main()
