"""Keeps what a store answered for a short time, so that a search need not ask again."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from starlette.concurrency import run_in_threadpool

Value = TypeVar("Value")


class RecentValues(Generic[Value]):
    """Only the event loop may use this. None and errors are not kept."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._values: dict[Hashable, tuple[float, asyncio.Future[Value]]] = {}

    async def get(self, key: Hashable, load: Callable[[], Value]) -> Value:
        """Return the recent value, or load it in a thread. Callers share a load under way."""
        now = time.monotonic()
        # All values last equally long, so the oldest are the first.
        while self._values and self._values[oldest := next(iter(self._values))][0] <= now:
            del self._values[oldest]
        if key not in self._values:
            self._values[key] = now + self._seconds, asyncio.ensure_future(run_in_threadpool(load))
        loading, value = self._values[key][1], None
        try:
            value = loading.result() if loading.done() else await asyncio.shield(loading)
            return value
        finally:
            if value is None:
                self._values.pop(key, None)

    def clear(self) -> None:
        self._values.clear()
