"""CPU time per rendered page of crawlerproj and of Crawlee with Playwright, in the same Chromium.

Needs Debian's chromium, nginx-light, postgresql-doc-15, libjs-vue and libjs-bootstrap5. Python,
Playwright's driver, every process of Chromium and crawlerproj's servers count, and so does
start-up. crawlerproj also stores, reads and indexes the pages, but does not embed them. The two
take turns, the median counts, and each must have every paragraph of every page.
"""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import replace
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from benchmarks.nginx import find_nginx, served, take_answers
from benchmarks.peers import Run, python_with
from benchmarks.scripted_site import NEEDED, write_site
from benchmarks.stack import CRAWLERPROJ, fresh_stack
from benchmarks.tables import print_table
from crawlerproj.net.browser import ready_chromium
from tests.support.packs import bodies_in

WHOLE_TREE = [sys.executable, "-m", "benchmarks.process_tree"]
FEWEST_PAGES = 2


def crawlee(stack, url):
    peer = [python_with("crawlee-playwright"), "-m", "benchmarks.crawlee_playwright_peer"]
    output = stack.folder / "pages.json"
    chromium = ready_chromium(stack.env.get("BROWSER_PATH"))
    cost = stack.measure([*WHOLE_TREE, *peer, url, chromium, output])
    return replace(cost, servers_s=0), json.loads(output.read_text()).items()


def crawlerproj(stack, url):
    name = stack.s3.new_bucket()
    crawl = [*WHOLE_TREE, *CRAWLERPROJ, "crawl", url, "--name", name, "--rate", "0"]
    cost = stack.measure(crawl, CONTENT_STORE=f"s3://{name}")
    assert stack.ask("search", name, "PostgreSQL"), "the pages are not indexed"
    return cost, bodies_in(stack.s3.objects(name).values())


CRAWLERS = {"Crawlee": crawlee, "crawlerproj": crawlerproj}


def run_in_turns(stack, pages, rounds):
    """Return the runs of each crawler on a site of so many pages, the cheapest first."""
    root, runs = stack.folder / f"site-of-{pages}", defaultdict(list)
    expected = write_site(root, pages)
    with served(root, stack.folder) as url:
        for _ in range(rounds):
            for name, crawl in CRAWLERS.items():
                cost, bodies = crawl(stack, url)
                found = {urlsplit(each).path: paragraphs_in(html) for each, html in bodies}
                wrong = [path for path in expected | found if found.get(path) != expected.get(path)]
                assert not wrong, f"{name} differs in {wrong[:5]}"
                runs[name].append(Run(cost, take_answers(url, stack.folder)))
    return {name: sorted(each, key=lambda run: run.cost.total_s) for name, each in runs.items()}


def paragraphs_in(html):
    return [node.text() for node in LexborHTMLParser(html).css("main p")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each crawler")
    parser.add_argument("--pages", type=int, default=30)
    arguments = parser.parse_args()
    if arguments.pages <= FEWEST_PAGES:
        parser.error(f"--pages must be over {FEWEST_PAGES}")
    if not (find_nginx() and all(path.exists() for path in NEEDED)):
        sys.exit("This needs: apt install nginx-light postgresql-doc-15 libjs-vue libjs-bootstrap5")

    with fresh_stack() as stack:
        stack.env["EMBEDDING_MODEL"] = "none"
        # The cheaper of two runs counts, since the first may compile bytecode.
        start_ups = run_in_turns(stack, FEWEST_PAGES, 2)
        all_runs = run_in_turns(stack, arguments.pages, arguments.runs)

    rows = []
    for name, runs in all_runs.items():
        run, start_up_s = runs[len(runs) // 2], start_ups[name][0].cost.total_s
        parts = (run.cost.crawler_s, run.cost.servers_s, run.cost.total_s)
        rows.append(
            (
                name,
                len(run.pages),
                len(run.answers),
                *(f"{seconds * 1000 / arguments.pages:.0f}" for seconds in parts),
                "-".join(f"{runs[at].cost.total_s * 1000 / arguments.pages:.0f}" for at in (0, -1)),
                f"{run.cost.wall_s:.1f}",
                f"{start_up_s:.2f}",
                f"{(run.cost.total_s - start_up_s) * 1000 / (arguments.pages - FEWEST_PAGES):.0f}",
            )
        )
    heads = ("pages", "requests", "processes", "servers", "total", "range", "wall s")
    print_table(("CPU ms a page", *heads, "start-up s", "once started"), *rows)


if __name__ == "__main__":
    main()
