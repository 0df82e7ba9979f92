"""Starts a processor beside a worker when there is work. The processor exits when it is idle."""

import asyncio
import contextlib
import os
import subprocess
import sys
import time

from crawlerproj.processing.backlog import due_for_delivery, due_for_processing
from crawlerproj.processing.embedding.progress import due_for_embedding
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import JobContext

_START_DELAY_S = 10  # A short crawl is cheaper to process when it is over.
_CRASH_COOLDOWN_S = 5
_STOP_S = 5


class ProcessorLauncher:
    """Runs the processor as a low-priority child, so it can neither slow nor crash a crawl.

    The child stops when its standard input closes, so it never outlives the worker.
    """

    role = None
    every_s = 2.0

    def __init__(self, only: str | None = None) -> None:
        self._only = only
        self._child: subprocess.Popen[bytes] | None = None
        self._start_at = time.monotonic() + (_START_DELAY_S if only else 0)

    async def step(self, context: JobContext) -> bool:
        if self._child and (code := self._child.poll()) is not None:
            self.close()
            self._start_at = time.monotonic() + (_CRASH_COOLDOWN_S if code else 0)
        if self._child is None and time.monotonic() >= self._start_at:
            due = await asyncio.to_thread(_due, context.backends, self._only is None)
            if self._only in due or (due and self._only is None):
                self._child = self._start(context.backends)
        return False

    def close(self) -> None:
        child, self._child = self._child, None
        if child and child.stdin:
            child.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_STOP_S)
            child.kill()

    def _start(self, backends: Backends) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "crawlerproj", "process", f"--beside={self._only or ''}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | backends.settings.for_a_child(),
        )


def _due(backends: Backends, embeds: bool) -> list[str]:
    records = backends.records
    to_embed = due_for_embedding(records, backends.settings) if embeds else []
    to_alert = [crawler for crawler, _ in records.alerts.due()]
    to_summarize = records.summaries.due() if embeds else []
    return (
        to_summarize + due_for_processing(records) + due_for_delivery(records) + to_alert + to_embed
    )
