"""Has summaries made in a child process, where their seconds of work hold up no other crawler."""

import os
import subprocess
import sys
import time

from crawlerproj.stores.backends import Backends

_CRASH_COOLDOWN_S = 30


class ChildSummarizer:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._child: subprocess.Popen[bytes] | None = None
        self._start_at = 0.0

    def keep_going(self) -> bool:
        """Start a child if one is needed. Return whether one is at work."""
        if self._child and (code := self._child.poll()) is not None:
            self.close()
            self._start_at = time.monotonic() + (_CRASH_COOLDOWN_S if code else 0)
        may_start = self._child is None and time.monotonic() >= self._start_at
        if may_start and (due := self._backends.records.summaries.due()):
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "crawlerproj", "process", f"--summarize={due[0]}"],
                stdin=subprocess.PIPE,  # The child stops when this closes.
                stdout=subprocess.DEVNULL,
                env=os.environ | self._backends.settings.for_a_child(),
            )
        return self._child is not None

    def close(self) -> None:
        child, self._child = self._child, None
        if child and child.stdin:
            child.stdin.close()
