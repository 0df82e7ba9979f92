"""Reconciles the executions that it is told of, a few at a time, so a big build delays no other."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.frontier.redis_frontier import FrontierLost
from crawlerproj.worker.background import first_of
from crawlerproj.worker.outages import OutageTracker

logger = logging.getLogger(__name__)
_AT_ONCE = 4
_REST_AFTER_A_FAULT_S = 10


class Reconciler:
    def __init__(self, reconcile: Callable[[str], Awaitable[None]], outages: OutageTracker) -> None:
        self._reconcile = reconcile
        self._outages = outages
        self._queue: asyncio.Queue[str] = asyncio.Queue()
        self._pending: set[str] = set()

    def soon(self, execution: str) -> None:
        if execution not in self._pending:
            self._pending.add(execution)
            self._queue.put_nowait(execution)

    async def run(self) -> None:
        await first_of(*(self._work() for _ in range(_AT_ONCE)))

    async def _work(self) -> None:
        while True:
            execution = await self._queue.get()
            try:
                await self._reconcile(execution)
            except FrontierLost:
                raise
            except Unavailable as error:
                await self._outages.wait_and_retry("reconciling", error)
                self._queue.put_nowait(execution)
            except Exception:
                logger.exception("Could not reconcile execution %s.", execution)
                loop = asyncio.get_running_loop()
                loop.call_later(_REST_AFTER_A_FAULT_S, self._queue.put_nowait, execution)
            else:
                self._outages.clear("reconciling")
                self._pending.discard(execution)
