"""Reconciles the executions that it is told of, a few at a time and by brand.

So neither a big build nor a brand with many executions delays the start or the end of another.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.policy.fair_shares import FairShares
from crawlerproj.stores.frontier.redis_frontier import FrontierLost
from crawlerproj.worker.background import first_of
from crawlerproj.worker.outages import OutageTracker

logger = logging.getLogger(__name__)
_AT_ONCE, _AT_ONCE_FOR_A_BRAND = 6, 4
_REST_AFTER_A_FAULT_S = 10


class Reconciler:
    def __init__(self, reconcile: Callable[[str], Awaitable[None]], outages: OutageTracker) -> None:
        self._reconcile = reconcile
        self._outages = outages
        self._queues: dict[str, deque[str]] = {}
        self._pending: set[str] = set()
        self._served: list[str] = []  # The brand of each execution in progress.
        self._shares = FairShares()
        self._queued = asyncio.Event()

    def soon(self, execution: str, brand: str) -> None:
        """Queue the execution. Those whose brand is not at hand share an empty one."""
        if execution not in self._pending:
            self._pending.add(execution)
            self._queue(execution, brand)

    async def run(self) -> None:
        await first_of(*(self._work() for _ in range(_AT_ONCE)))

    def _queue(self, execution: str, brand: str) -> None:
        self._queues.setdefault(brand, deque()).append(execution)
        self._queued.set()

    async def _work(self) -> None:
        while True:
            brands = [b for b in self._queues if self._served.count(b) < _AT_ONCE_FOR_A_BRAND]
            if not brands:
                self._queued.clear()
                await self._queued.wait()
                continue
            started_at = time.monotonic()
            ranks = [
                (self._served.count(b), self._shares.rank(b, "", now=started_at)) for b in brands
            ]
            brand = brands[ranks.index(min(ranks))]
            execution = self._queues[brand].popleft()
            if not self._queues[brand]:
                del self._queues[brand]
            self._served.append(brand)
            await self._attempt(execution, brand)
            self._served.remove(brand)
            self._queued.set()
            self._shares.charge(brand, "", (now := time.monotonic()) - started_at, now=now)

    async def _attempt(self, execution: str, brand: str) -> None:
        try:
            await self._reconcile(execution)
        except FrontierLost:
            raise
        except Unavailable as error:
            await self._outages.wait_and_retry("reconciling", error)
            self._queue(execution, brand)
        except Exception:
            logger.exception("Could not reconcile execution %s.", execution)
            loop = asyncio.get_running_loop()
            loop.call_later(_REST_AFTER_A_FAULT_S, self._queue, execution, brand)
        else:
            self._outages.clear("reconciling")
            self._pending.discard(execution)
