"""Counts searches against their limits, with few calls to MongoDB. Only the event loop uses it."""

import math
import time
from collections import Counter
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool

from crawlerproj.stores.backends import Backends

_MINUTE_S = 60
_SHARE_EVERY_S = 1
_PARTS_OF_THE_REST = 20
_MOST_VISITORS = 100_000


@dataclass(slots=True)
class _Window:
    calls: int = 0  # All servers had counted so many when this one last asked.
    unshared: int = 0
    ends_at: float = 0
    share_at: float = 0


class SharedCounts:
    """Counts for all servers. Each tells the others once a second, and sooner near a limit."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._windows: dict[str, _Window] = {}

    async def count(self, account: str, most: int) -> int:
        """Count a call. Return the seconds to wait if it is over the limit, and otherwise 0."""
        now, window = time.monotonic(), self._windows.get(account)
        if window is None or 0 < window.ends_at <= now:
            window = self._windows[account] = _Window()
        window.unshared += 1
        calls, rest = window.calls + window.unshared, most - window.calls
        if now >= window.share_at or 0 < rest <= window.unshared * _PARTS_OF_THE_REST:
            new, window.unshared, window.share_at = window.unshared, 0, now + _SHARE_EVERY_S
            window.calls = calls
            count = self._backends.records.calls.count
            calls, left_s = await run_in_threadpool(count, account, new)
            window.calls, window.ends_at = calls, time.monotonic() + left_s
        return _wait_s(window.ends_at) if calls > most else 0


class VisitorCounts:
    """Counts in this process's memory, and forgets everything each minute."""

    def __init__(self) -> None:
        self._calls: Counter[bytes] = Counter()
        self._ends_at = 0.0

    def count(self, visitor: bytes, most: int) -> int:
        """Count a call. Return the seconds to wait if it is over the limit, and otherwise 0."""
        if (now := time.monotonic()) >= self._ends_at or len(self._calls) > _MOST_VISITORS:
            self._calls, self._ends_at = Counter(), now + _MINUTE_S
        self._calls[visitor] += 1
        return _wait_s(self._ends_at) if self._calls[visitor] > most else 0


def _wait_s(until: float) -> int:
    return max(math.ceil(until - time.monotonic()), 1)
