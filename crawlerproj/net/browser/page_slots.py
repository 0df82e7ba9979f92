"""Shares the browser's pages between crawls."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class PageSlots:
    """Allows `most` open pages, and as many again in reserve for crawls that have none.

    A free slot goes to the crawl that holds the fewest, then to the one that has waited longest. So
    a slow site delays other crawls only once the reserve is taken too.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._held: Counter[str] = Counter()
        self._waiting: list[tuple[str, asyncio.Event]] = []

    @property
    def empty(self) -> bool:
        return not self._held

    @asynccontextmanager
    async def taken(self, key: str) -> AsyncIterator[None]:
        granted = asyncio.Event()
        self._waiting.append((key, granted))
        self._hand_out()
        try:
            await granted.wait()
            yield
        finally:
            if granted.is_set():
                self._held -= Counter([key])
            else:
                self._waiting.remove((key, granted))
            self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting:
            key, granted = min(self._waiting, key=lambda waiter: self._held[waiter[0]])
            if self._held.total() >= self._most * (1 if self._held[key] else 2):
                return
            self._waiting.remove((key, granted))
            self._held[key] += 1
            granted.set()
