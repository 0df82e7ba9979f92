"""CPU time per page of one ordinary spider on this project and on scrapy-redis.

Needs Debian's nginx-light and postgresql-doc-15. The contenders take turns, and the median counts.
The server's log must show the same pages for all, and each feed must have an item for each page.
"""

import argparse
import json
import sys
import uuid
from collections import defaultdict
from urllib.parse import unquote, urlsplit

from benchmarks.nginx import SITES, find_nginx, served, take_answers
from benchmarks.peers import CONNECTIONS, Run
from benchmarks.speed import median_of
from benchmarks.stack import ROOT, Cost, fresh_stack
from benchmarks.tables import print_table

RUNSPIDER = [sys.executable, "-m", "scrapy", "runspider", ROOT / "benchmarks/ordinary_spider.py"]
PEER = "scrapy-redis"
_STOCK = """
ROBOTSTXT_OBEY = True
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
"""
PROJECTS = {
    PEER: _STOCK
    + """
import os
REDIS_URL = os.environ["REDIS_URL"]
SCHEDULER = "scrapy_redis.scheduler.Scheduler"
DUPEFILTER_CLASS = "scrapy_redis.dupefilter.RFPDupeFilter"
""",
    "crawlerproj's add-on": _STOCK + 'ADDONS = {"crawlerproj.Addon": 0}',
    "crawlerproj's project": "from crawlerproj.settings import *",
}


def crawl(stack, url, contender):
    name = f"run_{uuid.uuid4().hex[:8]}"
    (stack.folder / f"{name}.py").write_text(PROJECTS[contender])
    feed = stack.folder / f"{name}.jsonl"
    arguments = {"urls": url, "crawler_name": name, "rate": 0, "connections": CONNECTIONS}
    command = [*RUNSPIDER, "-L", "INFO", "-O", feed, *(f"-a{k}={v}" for k, v in arguments.items())]
    redis_before_s = stack.cpu_s_by_server()["Redis"]
    cost = stack.measure(command, SCRAPY_SETTINGS_MODULE=name, PYTHONPATH=f"{ROOT}:{stack.folder}")
    if contender == PEER:  # The idling of servers that it does not use is no cost of its own.
        cost = Cost(cost.crawler_s, stack.cpu_s_by_server()["Redis"] - redis_before_s, cost.wall_s)
    run = Run(cost, take_answers(url, stack.folder))
    urls = [json.loads(line)["url"] for line in feed.read_text().splitlines()]
    assert {unquote(urlsplit(url).path) for url in urls} == run.pages, "a page has no item"
    return run


def run_in_turns(stack, root, rounds):
    runs = defaultdict(list)
    with served(root, stack.folder) as url:
        for _ in range(rounds):
            for contender in PROJECTS:
                runs[contender].append(crawl(stack, url, contender))
    for contender, each in runs.items():
        assert all(run.pages == runs[PEER][0].pages for run in each), f"{contender} differs"
    return runs


def two_pages(folder):
    (root := folder / "small-site").mkdir()
    (root / "index.html").write_text('<title>One</title><a href="two.html">Two</a>')
    (root / "two.html").write_text('<title>Two</title><a href="index.html">One</a>')
    return root


def print_costs(site, runs, start_ups):
    """The ratios are to the first contender."""
    start_up_s = {name: median_of(each).cost.total_s for name, each in start_ups.items()}
    first, rows = next(iter(runs)), []
    base_s = median_of(runs[first]).cost.total_s
    for name, each in runs.items():
        run, totals = median_of(each), [run.cost.total_s for run in each]
        started_s = run.cost.total_s - start_up_s[name]
        rows.append(
            (
                name,
                len(run.pages),
                *map(run.ms_per_page, (run.cost.crawler_s, run.cost.servers_s, run.cost.total_s)),
                f"{run.ms_per_page(min(totals))}-{run.ms_per_page(max(totals))}",
                f"{run.cost.total_s / base_s:.2f}",
                f"{start_up_s[name]:.2f}",
                run.ms_per_page(started_s),
                f"{started_s / (base_s - start_up_s[first]):.2f}",
            )
        )
    heads = ("pages", "process", "servers", "total", "range", "ratio")
    print("CPU time in ms per HTML page. Start-up is what a site of two pages costs.\n")
    print_table((site, *heads, "start-up s", "without", "ratio without"), *rows)


def parse_arguments(parser):
    parser.add_argument("--runs", type=int, default=5, help="of each contender")
    parser.add_argument("--site", choices=SITES, default="postgresql-doc-15")
    arguments = parser.parse_args()
    if not (find_nginx() and SITES[arguments.site].is_dir()):
        sys.exit(f"This needs: apt install nginx-light {arguments.site}")
    return arguments


def main():
    arguments = parse_arguments(argparse.ArgumentParser(description=__doc__))
    with fresh_stack() as stack:
        small_site = two_pages(stack.folder)
        run_in_turns(stack, small_site, 1)  # So that no measured run compiles bytecode.
        start_ups = run_in_turns(stack, small_site, arguments.runs)
        runs = run_in_turns(stack, SITES[arguments.site], arguments.runs)
    print_costs(arguments.site, runs, start_ups)


if __name__ == "__main__":
    main()
