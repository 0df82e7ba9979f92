"""Helpers that run coroutines side by side on the event loop."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.frontier.redis_frontier import FrontierLost
from crawlerproj.stores.periodic_jobs import JobContext, PeriodicJob
from crawlerproj.worker.outages import OutageTracker

logger = logging.getLogger(__name__)
_BETWEEN_STEPS_S = 0.05
_LOOK_FOR_THE_ROLE_S = 0.5


class Wakeup:
    """Wakes one waiting loop. If none is waiting, the next wait returns at once."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, seconds: float | None) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self._event.clear()


class Broadcast:
    """Wakes all that are waiting just now."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def send(self) -> None:
        self._event.set()
        self._event.clear()

    async def wait(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()


async def first_of(*coroutines: Coroutine[Any, Any, None]) -> None:
    """Run the coroutines until one ends, cancel the others, and pass on its exception."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        # Python 3.11's wait_for, which the Redis client uses, can swallow a cancellation.
        while running := [task for task in tasks if task.cancel()]:
            with contextlib.suppress(asyncio.CancelledError):  # We are cancelling anyway.
                await asyncio.wait(running, timeout=0.1)
        for task in tasks:
            if not task.cancelled():
                task.exception()  # Fetching it keeps asyncio from logging it.
    for task in done:
        task.result()


async def run_periodic_job(
    job: PeriodicJob,
    context: JobContext,
    holds: Callable[[str | None], bool],
    outages: OutageTracker,
) -> None:
    """Run a periodic job while this worker holds its role. Its failures stop no crawl."""
    activity = type(job).__name__
    while True:
        if not holds(job.role):
            outages.clear(activity)
            await asyncio.sleep(min(job.every_s, _LOOK_FOR_THE_ROLE_S))
            continue
        more = False
        try:
            more = await job.step(context)
            outages.clear(activity)
        except FrontierLost:
            raise
        except Unavailable as error:
            await outages.wait_and_retry(activity, error)
        except Exception:
            logger.exception("The periodic job %s failed, and will be tried again.", activity)
            await asyncio.sleep(10)
        await asyncio.sleep(_BETWEEN_STEPS_S if more else job.every_s)
