"""Runs the real command in a process of its own."""

import json
import os
import re
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.policy.urls import target_of
from crawlerproj.stores.backends import Backends
from tests.support.forking import Forked

ROOT = Path(__file__).parents[2]
_SETTINGS = {name.upper() for name in Settings.model_fields}
# scrapy-redis's pipeline and `scrapy parse` are known to use what Scrapy deprecates.
_THEIRS = re.compile("RedisPipeline|Returning Deferreds from spider callbacks")
_FORKED = (["-m", "crawlerproj"], ["-m", "scrapy"])


@dataclass
class Done:
    code: int
    stdout: bytes
    stderr: str

    @property
    def json(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


@dataclass
class Report:
    code: int
    summary: dict
    rows: dict  # By path and query.
    stderr: str

    @property
    def counts(self):
        return {outcome: n for outcome, n in self.summary["counts"].items() if n}

    @property
    def verdicts(self):
        return {path: row.reason or row.outcome for path, row in self.rows.items()}


class Running:
    def __init__(self, command, env, cwd):
        self._out, self._err = (tempfile.NamedTemporaryFile() for _ in range(2))  # noqa: SIM115
        if command[1:3] in _FORKED and env["PYTHONPATH"] == str(ROOT):
            self.process = Forked(command[2:], env, cwd, self._out.name, self._err.name)
            return
        self.process = subprocess.Popen(
            command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=self._out, stderr=self._err
        )

    @property
    def stderr(self):
        return os.pread(self._err.fileno(), 10_000_000, 0).decode()

    def wait(self, timeout_s=90):
        try:
            code = self.process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running:\n{self.stderr[-3000:]}") from None
        ours = "\n".join(line for line in self.stderr.splitlines() if not _THEIRS.search(line))
        for sign in ("Traceback (most recent", "DeprecationWarning", "never awaited", "Unclosed"):
            assert sign not in ours, self.stderr[-3000:]
        return Done(code, os.pread(self._out.fileno(), 100_000_000, 0), self.stderr)

    def close(self):
        self.process.kill()
        self.process.wait()
        self._out.close()
        self._err.close()


class Cli:
    """One test's view: a home, a working folder and a crawler name."""

    def __init__(self, home, folder):
        self.home, self.folder = home, folder
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        inherited = {k: v for k, v in os.environ.items() if k not in _SETTINGS and k[:4] != "AWS_"}
        self.env = inherited | {
            "CRAWLERPROJ_HOME": str(home),
            "PYTHONPATH": str(ROOT),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.backends = Backends(Settings(crawlerproj_home=home))
        self.processes = False  # Most tests are about crawling, and save that time.
        self._started = []

    def spawn(self, *command, cwd=None):
        self._started.append(Running([str(word) for word in command], self.env, cwd or self.folder))
        return self._started[-1]

    def start(self, *arguments):
        return self.spawn(sys.executable, "-m", "crawlerproj", *arguments)

    def start_scrapy(self, *arguments):
        return self.spawn(sys.executable, "-m", "scrapy", *arguments, cwd=ROOT)

    def start_spider(self, source, *arguments):
        """Run the spider in `source` as this test's crawler, flat out unless a rate is given."""
        (self.folder / "mine.py").write_text(source)
        self.env["SCRAPY_SETTINGS_MODULE"] = "crawlerproj.settings"
        command = ("runspider", "mine.py", "-a", f"crawler_name={self.name}", "-a", "rate=0")
        return self.spawn(sys.executable, "-m", "scrapy", *command, *arguments)

    def items(self):
        stored = self.backends.records.items.of(self.executions(self.name)[-1])
        return [each.as_json()["item"] for each in stored]

    def rows(self):
        return list(self.backends.records.rows.of_execution(self.executions(self.name)[-1].id))

    def run(self, *arguments):
        return self.start(*arguments).wait()

    def start_crawl(self, *arguments):
        """Flat out, unless the arguments give a rate."""
        process = "--process" if self.processes else "--no-process"
        return self.start(
            "crawl", "--rate", "0", "--name", self.name, "--json", process, *arguments
        )

    def crawl(self, *arguments):
        return self.report(self.start_crawl(*arguments))

    def report(self, running):
        done = running.wait()
        assert done.stdout, done.stderr
        (summary,) = done.json
        rows = self.backends.records.rows.of_execution(summary["execution"])
        return Report(done.code, summary, {target_of(row.url): row for row in rows}, done.stderr)

    def submit(self, name, *arguments):
        done = self.run("crawl", "--rate", "0", "--name", name, "--detach", *arguments)
        assert done.code == 0, done.stderr
        return done

    def wait(self, name, *arguments):
        return self.report(self.start("wait", name, "--json", *arguments))

    def executions(self, name, brand="default"):
        records = self.backends.records
        crawler = records.crawlers.find(brand, name)
        return records.executions.of_crawler(crawler) if crawler else []

    def page(self, url):
        crawler = self.backends.records.crawlers.get("default", self.name)
        return self.backends.records.pages.find([(crawler.id, url)]).get((crawler.id, url))

    def packs(self):
        crawler = self.backends.records.crawlers.get("default", self.name)
        return sorted((self.home / "content" / crawler.pack_prefix).glob("*"))

    def close(self):
        for running in self._started:
            running.close()
        self.backends.close()
