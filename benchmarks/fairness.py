"""How long a small crawl waits while a big one saturates the fleet, beside stock scrapy-redis;
and what getting work costs with few and with many executions queued."""

import asyncio
import json
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from redis import Redis

from benchmarks.stack import CRAWLERPROJ, fresh_stack
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.leasing import sites_to_lease
from crawlerproj.core.policy.quotas import Demand, Shares
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.messages import Build, LeaseRequest
from crawlerproj.stores.frontier.redis_connection import open_frontier
from crawlerproj.stores.frontier.redis_frontier import Frontier
from tests.support.servers import wait_until
from tests.support.site import Site, tree

WORKERS, SLOTS, ANSWER_S = 2, 32, 0.5
BIG_SITES, PAGES_PER_SITE = 100, 1000
WATCH_S = 30


@contextmanager
def scene(worker_command):
    routes = tree(PAGES_PER_SITE, branches=PAGES_PER_SITE, after_s=ANSWER_S)
    sites = [Site(routes) for _ in range(BIG_SITES)] + [Site(tree(20, after_s=ANSWER_S))]
    with fresh_stack() as stack:
        workers = [
            subprocess.Popen(worker_command, env=stack.env, stderr=subprocess.DEVNULL)
            for _ in range(WORKERS)
        ]
        try:
            yield stack, sites[:-1], sites[-1]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
            with ThreadPoolExecutor(128) as pool:
                list(pool.map(Site.stop, sites))


def watch(name, big, small, submit_small):
    start = time.monotonic()
    submit_small()
    time.sleep(start + WATCH_S - time.monotonic())
    end, requests = time.monotonic(), [r for site in (*big, small) for r in site.log]
    busy_s = sum(max(min(r.until or end, end) - max(r.at, start), 0) for r in requests)
    pages = [request.until - start for request in small.requests() if request.until]
    first = f"{pages[0]:.2f} s" if pages else f"not in {WATCH_S} s"
    last = f"{max(pages):.1f} s" if len(pages) >= 20 else f"not in {WATCH_S} s"
    print(
        f"{name:<20}{first:>14}{last:>14}{busy_s / (end - start) / (WORKERS * SLOTS):>12.1%}",
        flush=True,
    )


def ours():
    with scene([*CRAWLERPROJ, "worker", "--concurrency", str(SLOTS)]) as (stack, big, small):

        def call(*arguments):
            return subprocess.check_output(
                [*CRAWLERPROJ, *arguments], env=stack.env, stderr=subprocess.DEVNULL
            )

        def tasks():
            (execution,) = json.loads(call("status", "--json"))["executions"]
            return execution["done"] + execution["queued"]

        call("crawl", *(site.url for site in big), "--brand", "giant", "--rate", "0", "--detach")
        wait_until(lambda: tasks() == BIG_SITES * PAGES_PER_SITE, "the backlog is there", 300)
        small_crawl = ["crawl", small.url, "--brand", "corner-shop", "--rate", "0", "--detach"]
        watch("crawlerproj", big, small, lambda: call(*small_crawl))


def stock():
    with scene([sys.executable, "-m", "benchmarks.stock_worker", str(SLOTS)]) as (
        stack,
        big,
        small,
    ):
        redis = Redis.from_url(stack.env["REDIS_URL"])
        redis.lpush("stock:start_urls", *(json.dumps({"url": site.url}) for site in big))
        wait_until(lambda: redis.zcard("stock:requests") > 20_000, "the backlog is there", 300)
        time.sleep(45)  # For it to grow as far as it will.
        backlog = redis.zcard("stock:requests")
        watch(
            "stock scrapy-redis",
            big,
            small,
            lambda: redis.lpush("stock:start_urls", json.dumps({"url": small.url})),
        )
        print(f"  (its backlog was {backlog:,} requests)")


def reaction_of_an_idle_worker():
    """Seconds from the start of submitting to the site's first request."""
    with fresh_stack() as stack, closing(Backends(Settings.load(stack.env))) as backends:
        worker = subprocess.Popen(
            [*CRAWLERPROJ, "worker"], env=stack.env, stderr=subprocess.DEVNULL
        )
        chance, waits = random.Random(1), []
        try:
            wait_until(lambda: backends.with_frontier(Frontier.overview).workers, "it is alive")
            for _ in range(20):
                time.sleep(chance.uniform(0.5, 1))
                site, started = Site(tree(1)), time.monotonic()
                spec = check_crawler([site.url], {}, brand="any", name=None)
                queue_for_workers(backends, backends.records.crawlers.save(spec))
                wait_until(site.requests, "its page is fetched")
                waits.append(site.log[0].at - started)
                site.stop()
        finally:
            worker.kill()
            worker.wait()
    median, longest = statistics.median(waits), max(waits)
    print(f"Work reaches an idle worker in {median:.2f} s, at most {longest:.2f} s")


async def cost_of_getting_work(url, executions):
    """Median ms for an idle worker to survey, decide, lease and take, and how many tasks it got."""
    Redis.from_url(url).flushall()
    frontier = open_frontier(RedisAddress(url))
    await frontier.heartbeat("builder", 600, joining=True)
    for n in range(executions):
        crawler = Crawler(f"c{n}", f"brand{n % 50}", "c", "", "", 1, Options())
        execution = Execution(
            f"e{n}", crawler, 1 + n % 3, State.QUEUED, 4, frozenset(), datetime.now(UTC)
        )
        await frontier.claim_build("builder", execution.id)
        await frontier.begin_build("builder", execution, 1)
        tasks = [Task(f"http://site{n}.test/{page}") for page in range(10)]
        await frontier.admit("builder", Build(execution.id, 1), tasks)
        await frontier.finish_build(Build(execution.id, 1))
    times, counts = [], []
    for n in range(300):
        await frontier.heartbeat(worker := f"w{n}", 600, joining=True)
        started = time.perf_counter()
        found = (await frontier.survey(worker, [], discover=SLOTS)).statuses
        demands = [
            Demand(s.execution, s.brand, s.created_at, s.first_run, 0, 0, s.served_at)
            for s in found
        ]
        wanted = sites_to_lease(SLOTS, demands, {s.execution: s.due_sites for s in found}, Shares())
        queues = await frontier.lease(
            worker, [LeaseRequest(Build(name, 1), n, []) for name, n in wanted.items()]
        )
        taken = await frontier.take(
            worker, [(Build(queue.execution, 1), queue.site, 10) for queue in queues]
        )
        times.append(time.perf_counter() - started)
        counts.append(sum(len(batch.tasks) for batch in taken))
        await frontier.retire(worker, leaving=True)
    await frontier.close()
    return 1000 * statistics.median(times), statistics.median(counts)


def main():
    print(
        f"A 20-page crawl beside one of {BIG_SITES * PAGES_PER_SITE:,} pages, on {WORKERS} workers"
    )
    print(
        f"of {SLOTS} slots. Every page takes {ANSWER_S} s. Times are from the start of submitting."
    )
    print(f"{'':<20}{'first page':>14}{'all 20':>14}{'slots used':>12}")
    ours()
    stock()
    reaction_of_an_idle_worker()
    with fresh_stack() as stack:
        costs = {
            n: asyncio.run(cost_of_getting_work(stack.env["REDIS_URL"], n)) for n in (100, 10_000)
        }
    for executions, (ms, tasks) in costs.items():
        print(f"Getting {tasks:.0f} tasks with {executions:,} executions queued: {ms:.2f} ms")
    print(f"Ratio: {costs[10_000][0] / costs[100][0]:.2f}")


if __name__ == "__main__":
    main()
