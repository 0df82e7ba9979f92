"""The servers and the crawler's processes, each on a machine of its own."""

import os
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from pymongo import MongoClient

from benchmarks.chaos import sandbox
from benchmarks.stack import ROOT
from tests.support.clusters import ReplicaSet, SentinelGroup
from tests.support.forking import Forked
from tests.support.servers import S3Server

LEASE_S = 3
SPIDER = "ordinary"
_FORKING = threading.Lock()  # multiprocessing polls all its children whenever it starts one.


class Process:
    """A command that is started again when it has ended, as a supervisor would do it."""

    def __init__(self, name, command, fleet, home):
        self.name, self._command, self._fleet, self.home = name, command, fleet, home
        fleet.network.machine(name)
        self.log = fleet.folder / f"{name}.log"
        self.log.touch()
        self.starts, self.exits, self.thaws = 0, Counter(), []
        self.wanted, self._child, self._was_killed = True, None, False
        self._start_at = 0

    @property
    def pid(self):
        return child.pid if (child := self._child) else None

    @property
    def label(self):
        """Sites find this in the User-Agent."""
        return f"{self.name}.{self.starts}"

    def is_running(self):
        with _FORKING:
            return self._child is not None and self._child.poll() is None

    def supervise(self):
        if self.is_running():
            return
        if self._child:
            self.exits["killed" if self._was_killed else self._child.poll()] += 1
            # A command that starts during an outage exits at once.
            self._start_at = time.monotonic() + (self._child.poll() == 1)
        self._child, self._was_killed = None, False
        if self.wanted and time.monotonic() >= self._start_at:
            self.starts += 1
            env = self._fleet.env | {"CONTACT_URL": f"http://{self.label}/"}
            env["CRAWLERPROJ_HOME"] = str(self.home)
            move = partial(sandbox.move_to, self.name)
            with _FORKING:
                self._child = Forked(self._command, env, ROOT, self.log, self.log, first=move)

    def kill(self):
        self._was_killed = True
        self._send(signal.SIGKILL)

    def freeze(self):
        self._send(signal.SIGSTOP)

    def thaw(self):
        self.thaws.append((self.label, time.monotonic()))
        self._send(signal.SIGCONT)

    def _send(self, number):
        """Signal its children too, as when the whole machine stops."""
        with _FORKING, suppress(ProcessLookupError):
            if self._child:
                self._child.send_signal(number)
                os.killpg(self._child.pid, number)


class Fleet:
    def __init__(self, folder, network, cleanup):
        self.folder, self.network, self._cleanup = folder, network, cleanup
        self.redis = SentinelGroup(folder, place=self._machine_with_a_disk)
        cleanup.callback(self.redis.stop)
        self.mongo = ReplicaSet(folder, place=self._machine_with_a_disk)
        cleanup.callback(self.mongo.stop)
        place = self._machine_with_a_disk("s3")
        self.s3 = S3Server(folder / "s3", host=place.host, prefix=place.prefix).start()
        cleanup.callback(self.s3.kill)
        self.bucket = self.s3.new_bucket()
        self._add_disk("index")
        self.env = self.s3.env | {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT),
            "SCRAPY_SETTINGS_MODULE": "crawlerproj.settings",
            "CRAWLERPROJ_HOME": str(folder / "index"),
            "REDIS_URL": self.redis.url,
            "MONGO_URI": f"{self.mongo.uri}&heartbeatFrequencyMS=1000&connectTimeoutMS=1500",
            "CONTENT_STORE": f"s3://{self.bucket}",
            "SECRET_KEY": "0123456789" * 4,
            "HOOK_SECRET": "hook-secret",
            "ALLOWED_NETWORKS": sandbox.NETWORK,
            "EMBEDDING_MODEL": "none",
            "LEASE_SECONDS": str(LEASE_S),
            "FLUSH_SECONDS": "1",
            "KEEP_EXECUTIONS": "10000",
        }
        self.database = cleanup.enter_context(MongoClient(self.env["MONGO_URI"])).get_database()
        self.workers, self.processors, self.spiders = [], [], []

    @property
    def processes(self):
        return [*self.workers, *self.processors, *self.spiders]

    @property
    def roles(self):
        return {"workers": self.workers, "processors": self.processors, "spiders": self.spiders}

    def start_processes(self, spider_arguments):
        # Few slots make the workers share the sites.
        worker = ["crawlerproj", "worker", "--concurrency", "2", "--no-process"]
        spider = ["scrapy", "runspider", "benchmarks/ordinary_spider.py", *spider_arguments]
        self.workers = [
            Process(f"worker-{n}", worker, self, self._add_disk(f"worker-{n}")) for n in range(4)
        ]
        self.processors = [
            Process(f"processor-{n}", ["crawlerproj", "process"], self, self.folder / "index")
            for n in range(3)
        ]
        self.spiders = [
            Process(f"spider-{n}", spider, self, self.folder / "spiders") for n in range(2)
        ]
        stopping = threading.Event()

        def supervise():
            while not stopping.wait(0.25):
                for process in self.processes:
                    process.supervise()
            for process in self.processes:
                process.kill()

        (supervisor := threading.Thread(target=supervise)).start()
        self._cleanup.callback(supervisor.join)
        self._cleanup.callback(stopping.set)

    def _machine_with_a_disk(self, name):
        self._add_disk(name)
        return self.network.machine(name)

    def _add_disk(self, name):
        sandbox.add_disk(self.folder / name)
        self._cleanup.callback(sandbox.remove_disk, self.folder / name)
        return self.folder / name
