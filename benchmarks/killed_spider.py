"""An ordinary spider is killed at seeded moments, and started again with the same command.

Each page gives one item. The store must hold each item once, and the feed at least once.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from redis import Redis

from benchmarks.own_spider import RUNSPIDER
from benchmarks.stack import ROOT, fresh_stack
from benchmarks.tables import print_table
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from tests.support.servers import wait_until
from tests.support.site import Site, tree

SITE_COUNT = 4  # A site has one holder at a time, so a second process needs more of them.


@dataclass
class Findings:
    items_lost: int
    items_doubled: int
    lost_in_feeds: int
    doubled_in_feeds: int
    requests_repeated: int
    executions: int
    failed_processes: int

    @property
    def passed(self):
        faults = (self.items_lost, self.items_doubled, self.lost_in_feeds, self.failed_processes)
        return self.executions == 1 and not any(faults)


class Process:
    """The command, in a folder of its own."""

    def __init__(self, command, env, folder):
        folder.mkdir()
        self.command, self.env, self.folder = command, env, folder
        self.start()

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.child = subprocess.Popen(self.command, env=self.env, cwd=self.folder, stderr=log)

    def kill(self):
        self.child.kill()
        self.child.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def feed(self):
        for line in (self.folder / "items.jsonl").read_text().splitlines():
            with suppress(json.JSONDecodeError):  # A kill can cut a line short.
                yield json.loads(line)


def run(*, seed, pages, kills, processes=1, wipe=False, settings=()):
    chance = random.Random(seed)
    events = ["kill"] * kills + ["wipe"] * wipe
    chance.shuffle(events)
    # The last fifth is left, so that a process is back before another has finished the crawl.
    marks = sorted(chance.sample(range(pages // 20, pages * 4 // 5), len(events)))
    with fresh_stack() as stack, ExitStack() as cleanup:
        sites = [Site(tree(pages // SITE_COUNT, after_s=0.05)) for _ in range(SITE_COUNT)]
        for site in sites:
            cleanup.callback(site.stop)
        urls = ",".join(site.url for site in sites)
        command = [*RUNSPIDER, "-o", "items.jsonl", f"-aurls={urls}", "-arate=0", "-aconnections=4"]
        command += [f"-s{setting}" for setting in ("LEASE_SECONDS=2", *settings)]
        env = stack.env | {"SCRAPY_SETTINGS_MODULE": "crawlerproj.settings"}
        env["PYTHONPATH"] = str(ROOT)
        running = [Process(command, env, stack.folder / f"process-{n}") for n in range(processes)]
        for process in running:
            cleanup.callback(process.kill)
        try:
            for event, mark in zip(events, marks, strict=True):
                wait_for_pages(sites, mark)
                if event == "wipe":
                    with Redis.from_url(env["REDIS_URL"]) as redis:
                        redis.flushall()
                else:
                    (victim := chance.choice(running)).kill()
                    victim.start()
            failed = [p for p in running if p.child.wait(300) or "Traceback" in p.log()]
        except (AssertionError, subprocess.TimeoutExpired):
            print(*(process.log()[-3000:] for process in running), file=sys.stderr)
            raise
        print(*(process.log()[-3000:] for process in failed), end="", file=sys.stderr)
        backends = Backends(Settings.load(stack.env))
        cleanup.callback(backends.close)
        return judge(backends.records, sites, running, len(failed))


def wait_for_pages(sites, count):
    wait_until(lambda: sum(len(site.counts) for site in sites) >= count, "progress", 120)


def judge(records, sites, processes, failed_processes):
    executions = records.executions.of_crawler(records.crawlers.get("default", "ordinary"))
    urls = Counter(site.origin + path for site in sites for path in site.routes)
    stored = Counter(item.as_json()["item"]["url"] for item in records.items.of(executions[0]))
    fed = Counter(item["url"] for process in processes for item in process.feed())
    return Findings(
        items_lost=(urls - stored).total(),
        items_doubled=(stored - urls).total(),
        lost_in_feeds=(urls - fed).total(),
        doubled_in_feeds=(fed - urls).total(),
        requests_repeated=sum(len(site.fetched) - len(set(site.fetched)) for site in sites),
        executions=len(executions),
        failed_processes=failed_processes,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--processes", type=int, default=1, help="that run at once")
    parser.add_argument("--wipe", action="store_true", help="also wipe Redis once")
    found = run(pages=5000, kills=5, **vars(parser.parse_args()))
    print_table(*((name.replace("_", " "), count) for name, count in vars(found).items()))
    sys.exit(0 if found.passed else "FAILED")


if __name__ == "__main__":
    main()
