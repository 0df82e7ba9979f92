"""Fresh Redis, MongoDB and S3 servers for a benchmark, and what they and a command cost in CPU."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from crawlerproj.stores.local.local_servers import local_servers
from tests.support.servers import S3Server

ROOT = Path(__file__).resolve().parent.parent
CRAWLERPROJ = [sys.executable, "-m", "crawlerproj"]


@dataclass
class Cost:
    crawler_s: float
    servers_s: float
    wall_s: float

    @property
    def total_s(self):
        return self.crawler_s + self.servers_s


@dataclass
class Stack:
    folder: Path
    env: dict
    s3: S3Server
    servers: tuple

    def cpu_s_by_server(self):
        redis, mongo = self.servers
        pids = {"Redis": redis.pid, "MongoDB": mongo.pid, "S3": self.s3.process.pid}
        return {name: sum(psutil.Process(pid).cpu_times()[:4]) for name, pid in pids.items()}

    def server_cpu_s(self):
        return sum(self.cpu_s_by_server().values())

    def ask(self, *arguments):
        """The objects that a command prints with --json."""
        command = [*CRAWLERPROJ, *arguments, "--json"]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return [json.loads(line) for line in done.stdout.splitlines()]

    def measure(self, command, *, exit_codes=(0,), **env):
        servers_before, started = self.server_cpu_s(), time.monotonic()
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(command, env=self.env | env, stdout=output, stderr=output)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            assert child.returncode in exit_codes, output.read().decode()[-2000:]
        servers_s = self.server_cpu_s() - servers_before
        return Cost(usage.ru_utime + usage.ru_stime, servers_s, time.monotonic() - started)


@contextmanager
def fresh_stack():
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        redis, mongo = local_servers(folder)
        s3 = S3Server(folder / "s3").start()
        for stop in (s3.kill, redis.stop, mongo.stop):
            cleanup.callback(stop)
        urls = {"REDIS_URL": redis.start(), "MONGO_URI": mongo.start()}
        env = os.environ | s3.env | urls | {"CRAWLERPROJ_HOME": str(folder)}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every start would compile its code anew.
        yield Stack(folder, env, s3, (redis, mongo))
