"""Three workers crawl while processes and servers are killed, frozen and wiped at seeded random.

It is judged from the sites' own logs and from the packs in S3, read with warcio.
"""

import argparse
import bisect
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from redis import Redis

from benchmarks.stack import CRAWLERPROJ, fresh_stack
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from tests.support.packs import bodies_in
from tests.support.servers import wait_until
from tests.support.site import Site, most_open, tree

RATE, CONNECTIONS, LEASE_S = 25, 2, 4
BRANDS = ("north", "south")  # Both crawl every site.
FAULTS = (
    "kill worker",
    "freeze worker",
    "restart Redis",
    "wipe Redis",
    "restart MongoDB",
    "restart S3",
)


@dataclass
class Findings:
    faults: Counter = field(default_factory=Counter)
    pages: int = 0
    requests: int = 0
    lost: int = 0
    recorded_twice: int = 0
    unfinished: int = 0
    busiest_second: int = 0
    most_open: int = 0
    crashes: int = 0
    seconds: float = 0

    @property
    def passed(self):
        # A second has room for one more at its edge, and open requests can reach a log together.
        paced = self.busiest_second <= RATE + 1 + CONNECTIONS and self.most_open <= CONNECTIONS
        return paced and not (self.lost or self.recorded_twice or self.unfinished or self.crashes)


class Fleet:
    def __init__(self, stack, env, chance):
        self.stack, self.env, self.chance = stack, env, chance
        self.log = (stack.folder / "workers.log").open("ab")
        self.workers = [self._spawn() for _ in range(3)]
        self.crashes = 0

    def suffer(self, fault):
        index = self.chance.randrange(len(self.workers))
        worker, pause_s = self.workers[index], self.chance.uniform(0.2, 2)
        redis, mongo = self.stack.servers
        if fault == "kill worker":
            self.crashes += worker.poll() is not None
            worker.kill()
            worker.wait()
            self.workers[index] = self._spawn()
        elif fault == "freeze worker":  # For less than a lease, or for more.
            worker.send_signal(signal.SIGSTOP)
            threading.Timer(pause_s * LEASE_S, worker.send_signal, [signal.SIGCONT]).start()
        elif fault == "wipe Redis":
            with Redis.from_url(redis.url) as client:
                client.flushall()
        elif fault == "restart S3":
            self.stack.s3.kill()
            time.sleep(pause_s)
            self.stack.s3.start()
        else:
            server = redis if fault == "restart Redis" else mongo
            os.kill(server.pid, signal.SIGKILL)
            wait_until(lambda: server.pid is None, "the server is gone")
            time.sleep(pause_s)
            server.start()

    def stop(self):
        for worker in self.workers:
            self.crashes += worker.poll() is not None
            worker.kill()
            worker.wait()
        self.log.close()
        return self.crashes + (self.stack.folder / "workers.log").read_text().count("Traceback")

    def _spawn(self):
        command = [*CRAWLERPROJ, "worker", "--concurrency", "8"]
        worker = subprocess.Popen(command, env=self.env, stderr=self.log)
        # A worker refuses to start while a server is down, so the next fault waits for it.
        started = f"[{worker.pid}] Working"
        log = self.stack.folder / "workers.log"
        wait_until(lambda: started in log.read_text(), "the worker has started")
        return worker


def run(*, seed, site_count, pages, fault_count):
    chance, found, started = random.Random(seed), Findings(), time.monotonic()
    sites = [Site(tree(pages, after_s=0.01)) for _ in range(site_count)]
    found.pages = len(BRANDS) * site_count * pages
    with fresh_stack() as stack:
        bucket = stack.s3.new_bucket()
        env = stack.env | {"CONTENT_STORE": f"s3://{bucket}", "LEASE_SECONDS": str(LEASE_S)}
        backends = Backends(Settings.load(stack.env))
        executions = {submit(backends, site, brand): site for site in sites for brand in BRANDS}
        fleet = Fleet(stack, env, chance)
        try:
            faults = [FAULTS[n % len(FAULTS)] for n in range(fault_count)]
            chance.shuffle(faults)
            for number, fault in enumerate(faults, 1):
                mark = 0.9 * found.pages * number / fault_count  # So each strikes a live crawl.
                wait_until(
                    lambda mark=mark: sum(len(s.log) for s in sites) >= mark, "progress", 180
                )
                fleet.suffer(fault)
                found.faults[fault] += 1
            wait_until(
                lambda: time.sleep(0.5) or not backends.records.executions.any_wanting_workers(),
                "the end",
                600,
            )
        except AssertionError:
            print((stack.folder / "workers.log").read_text()[-5000:], file=sys.stderr)
            raise
        finally:
            found.crashes = fleet.stop()
            with ThreadPoolExecutor(32) as pool:
                list(pool.map(Site.stop, sites))
        judge(found, backends.records, executions, stack.s3.objects(bucket))
        backends.close()
    found.seconds = time.monotonic() - started
    return found


def submit(backends, site, brand):
    options = {"rate": RATE, "connections": CONNECTIONS}
    crawler = backends.records.crawlers.save(
        check_crawler([site.url], options, brand=brand, name=None)
    )
    return queue_for_workers(backends, crawler).execution.id


def judge(found, records, executions, packs):
    for execution_id, site in executions.items():
        execution = records.executions.get(execution_id)
        rows = Counter(
            row.url for row in records.rows.of_execution(execution_id) if row.outcome == "new"
        )
        crawler = execution.crawler.id
        stored = records.pages.find([(crawler, site.origin + path) for path in site.routes])
        for path, says in site.routes.items():
            url = site.origin + path
            at = stored[crawler, url].body if (crawler, url) in stored else None
            record = at and packs.get(at.pack, b"")[at.offset : at.offset + at.length]
            found.lost += not (
                rows[url] and record and bodies_in([record]) == [(url, says.body.encode())]
            )
        found.recorded_twice += max(
            execution.tally.total - len(site.routes), rows.total() - len(rows)
        )
        found.unfinished += execution.state != "finished"
    for site in set(executions.values()):
        times = sorted(request.at for request in site.log)
        busiest = max(bisect.bisect_left(times, at + 1) - n for n, at in enumerate(times))
        found.busiest_second = max(found.busiest_second, busiest)
        found.most_open = max(found.most_open, most_open(site.log))
        found.requests += len(site.requests())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    found = run(seed=parser.parse_args().seed, site_count=10, pages=1000, fault_count=36)
    print(f"{found.pages:,} pages in {found.seconds:.0f} s, with {found.faults.total()} faults:")
    print("  " + ", ".join(f"{count} x {fault}" for fault, count in sorted(found.faults.items())))
    print(f"lost: {found.lost}, recorded twice: {found.recorded_twice}, ", end="")
    print(f"executions not finished: {found.unfinished}, worker crashes: {found.crashes}")
    print(f"requests repeated: {found.requests - found.pages:,}")
    print(f"a site's busiest second: {found.busiest_second} requests at a rate of {RATE}; ", end="")
    print(f"most open at once: {found.most_open} of {CONNECTIONS}")
    sys.exit(0 if found.passed else "FAILED")


if __name__ == "__main__":
    main()
