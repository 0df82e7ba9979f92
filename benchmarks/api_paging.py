"""How long the first and the last page of a large execution's rows take through the API.

The rows are written straight to MongoDB. Every list is walked to its end, and must be whole.
"""

import argparse
import statistics
import time
from datetime import UTC, datetime

import psutil

from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import Page, TaskRow
from crawlerproj.stores.local.local_servers import local_servers
from tests.web.conftest import served

SITE = "http://127.0.0.1:9/"
PAGES = "/v1/crawlers/c/pages"
LIMIT = 50


def row(number):
    failed = number % 100 == 0
    verdict = (Outcome.FAILED, "http_404", "permanent") if failed else (Outcome.NEW, None, None)
    answer = (None, 404 if failed else 200, 1, 1, SITE, None, f"Page {number}", "text/html", None)
    return TaskRow(f"{SITE}articles/{number:06}", *verdict, *answer, datetime.now(UTC))


def last_cursor(brand, query, rows):
    """Of the last full page."""
    cursor, seen = "", 0
    while step := min(rows - LIMIT - seen, 1000):
        page = brand.get(PAGES, params=query | {"limit": step, "cursor": cursor}).json()
        cursor, seen = page["next"], seen + len(page["items"])
    page = brand.get(PAGES, params=query | {"limit": LIMIT, "cursor": cursor}).json()
    assert len(page["items"]) == LIMIT and page["next"] is None
    return cursor


def measure(brand, servers, runs, path, queries):
    """For each query, the median time and the servers' mean CPU time. They take turns."""

    def cpu_s():
        return sum(sum(server.cpu_times()[:2]) for server in servers)

    times, cpu = [[] for _ in queries], [0] * len(queries)
    for _ in range(runs):
        for n, query in enumerate(queries):
            before, started = cpu_s(), time.perf_counter()
            brand.get(path, params=query).raise_for_status()
            times[n].append(time.perf_counter() - started)
            cpu[n] += cpu_s() - before
    return [
        f"{statistics.median(own) * 1000:7.1f} ms, {used_s * 1000 / runs:6.1f} ms of CPU"
        for own, used_s in zip(times, cpu, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, tasks = parser.parse_args().runs, 100_000
    with served() as api:
        brand = api.brand()
        brand.save("c", SITE)
        execution = brand.post("/v1/crawlers/c/executions").json()["execution"]
        for start in range(0, tasks, 5000):
            api.records.rows.write([(execution, Page(2, row(start + n))) for n in range(5000)])
        pids = (api.running.process.pid, local_servers(api.cli.home)[1].pid)
        servers = list(map(psutil.Process, pids))
        for label, query, rows in [
            ("all rows", {}, tasks),
            ("outcome=new", {"outcome": "new"}, tasks * 99 // 100),
            ("outcome=failed", {"outcome": "failed"}, tasks // 100),
            ("reason=http_404", {"reason": "http_404"}, tasks // 100),
        ]:
            cursors = ("", last_cursor(brand, query, rows))
            queries = [query | {"limit": LIMIT, "cursor": cursor} for cursor in cursors]
            first, last = measure(brand, servers, runs, PAGES, queries)
            print(f"{label:<16}{rows:>8,}  first {first}; last {last}")
        cold, again = measure(brand, servers, 1, "/v1/crawlers/c/executions/latest", [{}, {}])
        print(f"{'live summary, timeline':<26}first {cold}; next {again}")


if __name__ == "__main__":
    main()
