"""A small brand's 20-page crawl on one worker, alone and beside each of some heavy neighbours."""

import argparse
import json
import math
import random
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil

from benchmarks.stack import CRAWLERPROJ, fresh_stack
from benchmarks.tables import print_table
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.control.operations.operator_files import read_crawlers_file
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.processing.embedding.progress import pages_to_embed
from crawlerproj.stores.backends import Backends
from tests.support.servers import wait_until
from tests.support.site import Says, Site, html, robots, tree

PAGES = 20
STAGES = ("first page", "crawl ended", "searchable", "webhook", "embedded")
SLOW_CONNECTOR = """
[[crawler.connector]]
type = "stock"
fields = { codes = { select = "//td[not(. = preceding::td)]", all = true } }
"""


def words(count, seed):
    pick = random.Random(seed)
    return " ".join("".join(pick.choices("aeioubdklmnrst", k=6)) for _ in range(count))


def webhook_at(site):
    return f'webhook = {{ url = "{site.url}hook", secret_env = "HOOK_SECRET" }}\n'


class Scene:
    def __init__(self, stack, backends):
        self.stack, self.backends, self.sites = stack, backends, []

    def site(self, routes):
        self.sites.append(Site(routes))
        return self.sites[-1]

    def save(self, brand, sites, more=""):
        path, urls = self.stack.folder / "crawler.toml", json.dumps([site.url for site in sites])
        path.write_text(f'[[crawler]]\nname = "{sites[0].host}"\nurls = {urls}\n{more}')
        return self.backends.records.crawlers.save_all(read_crawlers_file(path, brand))[0]


@contextmanager
def scene():
    with fresh_stack() as stack, closing(Backends(Settings.load(stack.env))) as backends:
        env, made = stack.env | {"HOOK_SECRET": "s" * 32}, Scene(stack, backends)
        worker = psutil.Popen([*CRAWLERPROJ, "worker"], env=env, stderr=subprocess.DEVNULL)
        try:
            yield made
        finally:
            for process in (worker, *worker.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            worker.wait()
            with ThreadPoolExecutor(128) as pool:
                list(pool.map(Site.stop, made.sites))


def large_pages(scene):
    """One site of 9.8 MB pages, at the default pace."""
    row = "<tr>" + "".join(f'<td class="c">{words(3, n)}</td>' for n in range(6)) + "</tr>"
    table = f"<table>{row * (9_800_000 // len(row))}</table>".encode()
    index = html("Reports", *(f"/r{n}" for n in range(1000)))
    site = scene.site(
        {"/": index, "*": lambda asked: f"<title>{words(4, asked.path)}</title>".encode() + table}
    )
    crawler = scene.save("giant", [site])
    queue_for_workers(scene.backends, crawler)
    wait_until(lambda: scene.backends.records.marks.count(crawler.id) > 1, "they are stored", 120)


def long_robots(scene):
    """30 sites, each with a robots.txt of 500 kB of wildcard rules."""
    rules = "User-agent: *\n" + "".join(f"Disallow: /*/x{n}*?\n" for n in range(23_500))
    routes = tree(2000, branches=2000) | {"/robots.txt": robots(rules)}
    sites = [scene.site(routes) for _ in range(30)]
    queue_for_workers(scene.backends, scene.save("giant", sites))
    wait_until(lambda: sum(len(site.requests()) for site in sites) > 60, "they are crawled", 300)


def many_crawlers(scene):
    """100 crawlers that run every 5 s, whose connector uses up its time and whose webhook hangs."""
    rows = "".join(f"<tr><td>S{n}</td><td>{words(1, n)}</td></tr>" for n in range(4000))
    stock = {"/": f"<title>Stock</title><table>{rows}</table>"}
    hanging = scene.site({"*": Says(after_s=600)})
    options = f'schedule = "every 5s"\n{webhook_at(hanging)}'
    # Half of them have no connector, so that their webhooks are called from the start.
    for n in range(100):
        site = scene.site(stock if n >= 50 else tree(1))
        scene.save("giant", [site], options + SLOW_CONNECTOR * (n >= 50))
    wait_until(lambda: len(hanging.log) >= 16, "the webhook hangs", 300)


NEIGHBOURS = {"large-pages": large_pages, "long-robots": long_robots, "crawlers": many_crawlers}


def small_crawl(scene, patience_s):
    """Return the seconds from submitting to each stage, or infinity if it was not reached."""
    backends, records = scene.backends, scene.backends.records
    paths = ["/", *(f"/{n}" for n in range(1, PAGES))]
    routes = {path: f"<title>Shelf {path}</title><p>{words(60, path)}</p>" for path in paths}
    routes["/"] += "".join(f'<a href="{path}">More</a>' for path in paths)
    site, hook = scene.site(routes), scene.site({"*": "ok"})
    crawler = scene.save("corner-shop", [site], webhook_at(hook))
    started, times = time.monotonic(), {}
    execution = queue_for_workers(backends, crawler).execution
    everything = SearchRequest("shelf", limit=PAGES)
    checks = (
        site.requests,
        lambda: records.executions.get(execution.id).state.ended,
        # The index is asked directly, since the command `search` would fill it by itself.
        lambda: (
            backends.index.position(crawler.id)
            and len(backends.index.search(crawler.id, everything)) == PAGES
        ),
        lambda: any(b'"execution_ended"' in asked.body for asked in hook.log),
        lambda: (
            "searchable" in times and not pages_to_embed(records, backends.settings, crawler.id)
        ),
    )
    while len(times) < len(STAGES) and time.monotonic() - started < patience_s:
        for stage, is_reached in zip(STAGES, checks, strict=True):
            if stage not in times and is_reached():
                times[stage] = time.monotonic() - started
        time.sleep(0.04)
    return [times.get(stage, math.inf) for stage in STAGES]


def medians(start_the_load, runs, patience_s):
    with scene() as made:
        small_crawl(made, 120)  # The worker, its processor and the model are loaded meanwhile.
        start_the_load(made)
        results = [small_crawl(made, patience_s)]
        while len(results) < runs and math.inf not in results[-1]:
            results.append(small_crawl(made, patience_s))
    return [statistics.median(times) for times in zip(*results, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=NEIGHBOURS, action="append")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--patience", type=float, default=40, help="seconds for one small crawl")
    arguments = parser.parse_args()
    limits = arguments.runs, arguments.patience

    def cell(seconds, alone_s):
        if seconds == math.inf:
            return f"over {arguments.patience:g}"
        return f"{seconds:.2f} ({seconds / alone_s:.1f}x)"

    alone = medians(lambda _: None, *limits)
    rows = [("alone", *(f"{seconds:.2f}" for seconds in alone))]
    for name in arguments.only or NEIGHBOURS:
        rows.append((name, *map(cell, medians(NEIGHBOURS[name], *limits), alone)))
    print_table((f"Seconds, median of {arguments.runs}", *STAGES), *rows)


if __name__ == "__main__":
    main()
