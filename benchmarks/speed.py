"""CPU time per page of crawlerproj and of the textbook stack, on two documentation sites.

Needs Debian's nginx-light, postgresql-doc-15 and python3-doc. Each run is a first crawl into S3,
start-up included; the runs alternate, and the median counts. Every stored body is compared with
its file.
"""

import argparse
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pymongo

from benchmarks.stack import fresh_stack
from tests.support.packs import bodies_in
from tests.support.servers import free_port, listens, wait_until

SITES = {
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python3-doc": Path("/usr/share/doc/python3/html"),
}
CRAWLERPROJ = [sys.executable, "-m", "crawlerproj"]


@contextmanager
def served(root, folder):
    port, config = free_port(), folder / "nginx.conf"
    paths = " ".join(
        f"{kind}_temp_path {folder};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config.write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}} "
        f"http {{ include /etc/nginx/mime.types; access_log off; {paths} "
        f"server {{ listen 127.0.0.1:{port}; root {root}; }} }}"
    )
    nginx = subprocess.Popen([find_nginx(), "-e", folder / "nginx.log", "-c", config])
    try:
        wait_until(lambda: listens(port), "nginx listens")
        yield f"http://127.0.0.1:{port}/index.html"
    finally:
        nginx.terminate()
        nginx.wait()


def find_nginx():
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def run_crawlerproj(stack, url, root):
    bucket = stack.s3.new_bucket()
    # Eight connections are the textbook stack's default.
    crawl = [*CRAWLERPROJ, "crawl", url, "--name", bucket, "--rate", "0", "--connections", "8"]
    cost = stack.measure([*crawl, "--no-process"], CONTENT_STORE=f"s3://{bucket}")
    listing = subprocess.check_output([*CRAWLERPROJ, "pages", bucket, "--json"], env=stack.env)
    new = [row for row in map(json.loads, listing.splitlines()) if row["outcome"] == "new"]
    stored = bodies_in(stack.s3.objects(bucket).values())

    def file_at(address):
        return (root / unquote(urlsplit(address).path[1:])).read_bytes()

    assert all(body == file_at(address) for address, body in stored), "a body is not its file"
    assert {file_at(row["url"]) for row in new} == {body for _, body in stored}, "a body is missing"
    return cost, sum(row["content_type"] == "text/html" for row in new)


def run_textbook(stack, url, root):
    bucket = stack.s3.new_bucket()
    cost = stack.measure([sys.executable, "-m", "benchmarks.textbook", url, bucket])
    with pymongo.MongoClient(stack.env["MONGO_URI"]) as mongo:
        return cost, mongo.textbook[bucket].count_documents({})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each crawler on each site")
    parser.add_argument("--site", choices=SITES, help="only this one")
    arguments = parser.parse_args()
    sites = {name: root for name, root in SITES.items() if arguments.site in (None, name)}
    if not find_nginx() or not all(root.is_dir() for root in sites.values()):
        sys.exit("This needs: apt install nginx-light postgresql-doc-15 python3-doc")

    print("CPU time in ms per HTML page; servers are Redis, MongoDB and MinIO")
    print(f"{'site':<19}{'crawler':<13}", end="")
    print(f"{'pages':>6}{'process':>9}{'servers':>9}{'total':>8}{'range':>16}{'wall s':>8}")
    crawlers = {"textbook": run_textbook, "crawlerproj": run_crawlerproj}
    with fresh_stack() as stack:
        for site, root in sites.items():
            with served(root, stack.folder) as url:
                rounds = [
                    [run(stack, url, root) for run in crawlers.values()]
                    for _ in range(arguments.runs)
                ]
            totals = []
            for name, runs in zip(crawlers, zip(*rounds, strict=True), strict=True):
                ordered = sorted(runs, key=lambda run: run[0].total_s)
                cost, pages = ordered[len(ordered) // 2]
                ms = 1000 / pages
                spread = f"{ordered[0][0].total_s * ms:.2f}-{ordered[-1][0].total_s * ms:.2f}"
                totals.append(cost.total_s * ms)
                print(
                    f"{site:<19}{name:<13}{pages:>6}{cost.crawler_s * ms:>9.2f}"
                    f"{cost.servers_s * ms:>9.2f}{totals[-1]:>8.2f}{spread:>16}{cost.wall_s:>8.1f}"
                )
            print(f"{site}: {totals[0] / totals[1]:.1f} times the pages per CPU-second", flush=True)


if __name__ == "__main__":
    main()
