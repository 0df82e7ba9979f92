"""CPU time per page of crawlerproj and its peers on two documentation sites, and of a recrawl.

Needs Debian's nginx-light, postgresql-doc-15, python3-doc and wget2. Start-up is included, the
crawlers take turns, and the median counts. The server's log must show the same pages for all, and
every body that crawlerproj stored is compared with its file.
"""

import argparse
import shutil
import statistics
import sys
from collections import defaultdict
from urllib.parse import unquote, urlsplit

from benchmarks.nginx import SITES, find_nginx, served, take_answers
from benchmarks.peers import CONNECTIONS, PEERS, Run
from benchmarks.stack import CRAWLERPROJ, fresh_stack
from benchmarks.tables import print_table
from tests.support.packs import bodies_in

OURS, OURS_WITHOUT_VALIDATORS = "crawlerproj", "crawlerproj, no validators"


def crawl_arguments(start, name):
    pace = ["--rate", "0", "--connections", str(CONNECTIONS)]
    return ["crawl", *start, "--name", name, "--no-process", *pace]


def crawl_into(stack, url, bucket):
    crawl = [*CRAWLERPROJ, *crawl_arguments([url], bucket)]
    requests_before = stack.s3.requests()
    cost = stack.measure(crawl, CONTENT_STORE=f"s3://{bucket}")
    requests = stack.s3.requests() - requests_before
    return Run(cost, take_answers(url, stack.folder), requests)


def crawl_twice(stack, url, root):
    def file_at(address):
        return (root / unquote(urlsplit(address).path[1:])).read_bytes()

    def urls_that_are(outcome):
        return {row["url"] for row in stack.ask("pages", bucket, "--outcome", outcome)}

    bucket = stack.s3.new_bucket()
    first = crawl_into(stack, url, bucket)
    new, stored = urls_that_are("new"), bodies_in(stack.s3.objects(bucket).values())
    assert first.pages <= {unquote(urlsplit(each).path) for each in new}, "a page has no record"
    assert all(body == file_at(address) for address, body in stored), "a body is not its file"
    assert set(map(file_at, new)) == {body for _, body in stored}, "a body is missing"

    again = crawl_into(stack, url, bucket)
    assert urls_that_are("unchanged") == new, "the recrawl did not find every page unchanged"
    first.bodies_stored = len(stored)
    again.bodies_stored = len(bodies_in(stack.s3.objects(bucket).values())) - len(stored)
    return first, again


def run_in_turns(stack, root, peers, rounds):
    """The first crawls and the recrawls, each by crawler."""
    firsts, recrawls = defaultdict(list), defaultdict(list)
    with (
        served(root, stack.folder) as url,
        served(root, stack.folder, validators=False) as url_without_validators,
    ):
        for _ in range(rounds):
            for name in peers:
                firsts[name].append(PEERS[name](stack, url))
            for name, start in ((OURS, url), (OURS_WITHOUT_VALIDATORS, url_without_validators)):
                first, again = crawl_twice(stack, start, root)
                firsts[name].append(first)
                recrawls[name].append(again)
    pages = firsts[OURS][0].pages
    for name, runs in (*firsts.items(), *recrawls.items()):
        for run in runs:
            assert run.pages == pages, f"{name} differs in {sorted(run.pages ^ pages)[:5]}"
    return firsts, recrawls


def start_ups(stack, peers, rounds):
    """What a site of two pages costs each, in seconds."""
    (root := stack.folder / "small-site").mkdir()
    (root / "index.html").write_text('<title>One</title><a href="two.html">Two</a>')
    (root / "two.html").write_text('<title>Two</title><a href="index.html">One</a>')
    run_in_turns(stack, root, peers, 1)  # So that no measured run compiles bytecode.
    firsts, _ = run_in_turns(stack, root, peers, rounds)
    return {name: median_of(runs).cost.total_s for name, runs in firsts.items()}


def median_of(runs):
    return sorted(runs, key=lambda run: run.cost.total_s)[len(runs) // 2]


def print_first_crawls(site, firsts, peers, start_up_s):
    ours, rows = median_of(firsts[OURS]), []
    ours_once_started_s = ours.cost.total_s - start_up_s[OURS]
    for name in (*peers, OURS):
        run, totals = median_of(firsts[name]), [each.cost.total_s for each in firsts[name]]
        parts = (run.cost.crawler_s, run.cost.servers_s, run.cost.total_s)
        rows.append(
            (
                name,
                len(run.pages),
                len(run.answers),
                *map(run.ms_per_page, parts),
                f"{run.ms_per_page(min(totals))}-{run.ms_per_page(max(totals))}",
                f"{run.cost.wall_s:.1f}",
                f"{run.cost.total_s / ours.cost.total_s:.2f}",
                f"{start_up_s[name]:.2f}",
                f"{(run.cost.total_s - start_up_s[name]) / ours_once_started_s:.2f}",
            )
        )
    heads = ("pages", "requests", "process", "servers", "total", "range", "wall s", "/ crawlerproj")
    print_table((site, *heads, "start-up s", "ratio without"), *rows)


def print_recrawls(firsts, recrawls):
    rows = []
    for name, server in ((OURS, "with validators"), (OURS_WITHOUT_VALIDATORS, "without")):
        first_s = median_of(firsts[name]).cost.total_s
        for crawl, runs in (("first crawl", firsts[name]), ("recrawl", recrawls[name])):
            run = median_of(runs)
            s3_requests = statistics.median(each.s3_requests for each in runs)
            rows.append(
                (
                    f"{crawl}, {server}",
                    run.ms_per_page(run.cost.total_s),
                    f"{run.cost.total_s / first_s:.0%}",
                    sum(status == 304 for status, _ in run.answers),
                    max(each.bodies_stored for each in runs),
                    f"{s3_requests * 1000 / len(run.pages):.1f}",
                )
            )
    heads = ("total", "of first", "304s", "bodies stored", "S3 requests / 1,000 pages")
    print_table((OURS, *heads), *rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="of each crawler on each site")
    parser.add_argument("--site", choices=SITES, help="only this one")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="only these")
    arguments = parser.parse_args()
    sites = {name: root for name, root in SITES.items() if arguments.site in (None, name)}
    if not (find_nginx() and shutil.which("wget2") and all(r.is_dir() for r in sites.values())):
        sys.exit("This needs: apt install nginx-light postgresql-doc-15 python3-doc wget2")

    with fresh_stack() as stack:
        start_up_s = start_ups(stack, arguments.peers, arguments.runs)
        print("CPU time in ms per HTML page; servers are Redis, MongoDB and MinIO\n")
        for site, root in sites.items():
            firsts, recrawls = run_in_turns(stack, root, arguments.peers, arguments.runs)
            print_first_crawls(site, firsts, arguments.peers, start_up_s)
            print_recrawls(firsts, recrawls)


if __name__ == "__main__":
    main()
