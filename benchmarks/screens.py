"""How long `why`, `broken` and the requests of each console screen take for a large crawler.

A screen's time is the sum of its requests, although the console sends some side by side. A command
is timed whole, and again inside a process that has done its imports. Each time is a median.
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
from pathlib import Path

from benchmarks.large_crawler import ELSEWHERE, SHOP, SITE, fill, url_of
from benchmarks.tables import print_table
from crawlerproj.cli.parser import parse
from crawlerproj.core.model.entity import entity_id
from crawlerproj.processing.summaries.summarizer import summarize
from crawlerproj.stores.local.local_servers import local_servers
from tests.support.cli import Cli
from tests.web.conftest import Api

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
    "Records, with a word": records_with(q="ceda bire"),
    "Records, by a field": records_with(field="offers.price", contains="12.90"),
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


def median_s(action, runs):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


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
    yield "Command, seconds", "whole", "after imports"
    for name, words in COMMANDS.items():
        if wanted in name:
            ways = (partial(way, words) for way in (whole, after_imports))
            yield name, *(f"{median_s(way, runs):.3f}" for way in ways)


def time_screens(client, wanted, runs):
    def ask(path, values):
        url = path if path.startswith("/v1") else f"/v1/crawlers/shop{path}"
        reply = (
            client.post(url, json=values) if path == "/preview" else client.get(url, params=values)
        )
        assert reply.is_success, f"{path}: {reply.text}"

    yield "Screen, seconds", "all requests", "the slowest", "which is"
    for name, requests in SCREENS.items():
        if wanted in name:
            own = [] if requests[0][0].startswith("/v1") else [("", {})]
            times = [(median_s(partial(ask, *each), runs), each[0]) for each in own + requests]
            total, (most, path) = sum(seconds for seconds, _ in times), max(times)
            yield name, f"{total:.3f}", f"{most:.3f}", path[:20] or "/"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000, help="at least 2000")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--home", type=Path, help="keep the filled stores here, and use them again")
    parser.add_argument("--only", default="", help="only the rows with this in their name")
    parser.add_argument("--no-summaries", action="store_true", help="as while a crawl runs")
    arguments = parser.parse_args()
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
        print_table(*time_commands(cli, arguments.only, arguments.runs))
        print_table(*time_screens(api.operator, arguments.only, arguments.runs))


if __name__ == "__main__":
    main()
