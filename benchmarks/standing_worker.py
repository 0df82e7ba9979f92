"""A standing worker on a fresh stack, and what it and the servers spend on a load."""

import contextlib
import re
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from pymongo import MongoClient
from pymongo.database import Database
from redis import Redis

from benchmarks.generated_sites import generated_sites
from benchmarks.stack import CRAWLERPROJ, Stack, fresh_stack
from tests.support.servers import wait_until

_LOOK_EVERY_S = 0.5
_LONGEST_STALL_S = 120
_ROUTINE = re.compile("Working with|has ended|Stopping|Stopped")


@dataclass
class Load:
    pages: int
    cpu_s: Counter  # By part.
    peak_mb: Counter  # Of each part's largest process.
    answers: list

    def ms_per_page(self, *parts):
        return sum(self.cpu_s[part] for part in parts or self.cpu_s) * 1000 / self.pages


@dataclass
class StandingWorker:
    stack: Stack
    process: psutil.Popen
    with_processor: bool
    redis: Redis
    mongo: Database

    def family(self):
        """Each live process, and whether it is a processor."""
        for process in (self.process, *self.process.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                yield process, "worker" not in process.cmdline()

    def cpu_s(self):
        spent = Counter(worker=0, processor=0)
        for process, is_processor in self.family():
            with contextlib.suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                spent["processor" if is_processor else "worker"] += times.user + times.system
                spent["processor"] += times.children_user + times.children_system  # Ended ones.
        spent.update(self.stack.cpu_s_by_server())
        return spent

    def peak_mb(self):
        """The processor's processes share memory, so theirs is the sum of their shares now."""
        peaks = Counter()
        for process, is_processor in self.family():
            part, file, fields = (
                ("processor", "smaps_rollup", ("\nPss:", "Pss_Anon:"))
                if is_processor
                else ("worker", "status", ("VmHWM:", "RssAnon:"))
            )
            with contextlib.suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/{file}").read_text()
                for name, field in zip((part, f"{part}, without files"), fields, strict=True):
                    mb = int(status.split(field)[1].split()[0]) * 1024 / 1e6
                    peaks[name] = peaks[name] + mb if is_processor else max(peaks[name], mb)
        return peaks

    def work_off(self, sites, name, *options, look=lambda execution: None):
        """Has it crawl and process the sites in one execution, calling `look` now and then."""
        (urls := self.stack.folder / "urls.txt").write_text("\n".join(sites.urls))
        texts = self._texts() + (sites.pages if self.with_processor else 0)
        before, peaks = self.cpu_s(), Counter()
        crawl = ["crawl", "--urls-file", urls, "--name", name, "--detach", *options]
        execution = self.stack.ask(*crawl)[-1]["execution"]
        progress, progress_at = None, time.monotonic()
        while not (self._has_ended(execution) and self._texts() >= texts):
            assert self.process.poll() is None, "the worker died"
            look(execution)
            peaks |= self.peak_mb()
            if progress != (
                progress := (self.mongo.rows.estimated_document_count(), self._texts())
            ):
                progress_at = time.monotonic()
            assert time.monotonic() < progress_at + _LONGEST_STALL_S, "the worker is stuck"
            time.sleep(_LOOK_EVERY_S)
        self.mongo.client.admin.command("fsync")  # Or a short run would end before a checkpoint.
        spent = self.cpu_s()
        spent.subtract(before)
        load = Load(sites.pages, spent, peaks | self.peak_mb(), sites.answers())

        counts = +Counter(self.stack.ask("wait", name)[-1]["counts"])
        assert counts == {"new": sites.pages}, f"not {sites.pages} new pages, but {counts}"
        served = {(answer.site, answer.page) for answer in load.answers if answer.page >= 0}
        assert len(served) == sites.pages, f"the sites served {len(served)} pages"
        return load

    def _has_ended(self, execution):
        return self.mongo.executions.find_one({"_id": execution}, ["ended_at"]).get("ended_at")

    def _texts(self):
        return self.mongo.texts.estimated_document_count()


@contextmanager
def standing_worker(*options, processes=1, with_processor=True, **env):
    """It has done a small crawl already, so that its start is no part of what is measured."""
    command = [*CRAWLERPROJ, "worker", *options]
    command += ["--processes", str(processes)] if processes > 1 else []
    command += [] if with_processor else ["--no-process"]
    with fresh_stack() as stack:
        stack.env |= env | {"CONTENT_STORE": f"s3://{stack.s3.new_bucket()}"}
        with (
            (log := stack.folder / "worker.log").open("w") as output,
            Redis.from_url(stack.env["REDIS_URL"]) as redis,
            MongoClient(stack.env["MONGO_URI"]) as mongo,
        ):
            process = psutil.Popen(command, env=stack.env, stderr=output)
            worker = StandingWorker(stack, process, with_processor, redis, mongo.get_database())
            try:
                wait_until(lambda: len(stack.ask("status")[0]["workers"]) == processes, "it is up")
                with generated_sites(4, 5) as sites:
                    worker.work_off(sites, "warm-up")
                yield worker
            finally:
                _stop(worker)
                _print_complaints(log)


def _stop(worker):
    if worker.process.poll() is None:
        family = [process for process, _ in worker.family()]
        worker.process.terminate()
        for process in psutil.wait_procs(family, timeout=20)[1]:
            process.kill()


def _print_complaints(log):
    for line in [line for line in log.read_text().splitlines() if not _ROUTINE.search(line)][:20]:
        print("The worker said:", line)
