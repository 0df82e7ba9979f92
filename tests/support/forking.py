"""Starts a command from a process that has done the imports, which cost most of a test."""

import multiprocessing
import os
import signal
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


class Forked:
    """The part of subprocess.Popen that the tests use."""

    def __init__(self, arguments, env, cwd, stdout, stderr, first=None):
        """The child calls `first` before it runs the command."""
        self._process = _CONTEXT.Process(
            target=_run, args=(arguments, env, cwd, stdout, stderr, first)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("crawlerproj", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _run(arguments, env, cwd, stdout, stderr, first):
    from scrapy.cmdline import execute

    from crawlerproj.cli import main

    if first:
        first()
    # Under nohup, SIGHUP is inherited as ignored, and the command would keep ignoring it.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path.insert(0, str(cwd))  # As `python -m` does.
    for number, path in enumerate((os.devnull, stdout, stderr)):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), number)
    sys.argv = arguments
    sys.exit(execute(arguments) if arguments[0] == "scrapy" else main(arguments[1:]))
