"""Bounds the requests that run at once, so that one brand cannot occupy the server."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from crawlerproj.web import limits
from crawlerproj.web.error_responses import Refused


class ConcurrencyLimiter:
    def __init__(self, what: str, *, each: int, in_all: int) -> None:
        self._what = what
        self._own = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(each))
        self._all = asyncio.Semaphore(in_all)

    @asynccontextmanager
    async def taken_by(self, account: str) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(limits.SLOT_WAIT_SECONDS):
                    await held.enter_async_context(self._own[account])
                    await held.enter_async_context(self._all)
            except TimeoutError:
                message = f"too many {self._what} are under way; try again shortly"
                raise Refused(429, message, headers={"Retry-After": "5"}) from None
            yield
