"""Shares the browser's pages between brands, and then between their crawlers."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from crawlerproj.core.policy.fair_shares import Account, FairShares


class PageSlots:
    """Allows `most` open pages, and as many again in reserve.

    A free slot goes to whoever has lately had pages open for the least time. An open page cannot
    be taken back, so the reserve keeps slow pages from delaying others. It serves a brand that has
    less than an equal share, and half of it also serves a crawler that has no page.
    """

    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._most, self._clock = most, clock
        self._held: Counter[Account] = Counter()
        self._waiting: dict[asyncio.Event, Account] = {}
        self._shares, self._charged_at = FairShares(), clock()

    @property
    def empty(self) -> bool:
        return not self._held

    @asynccontextmanager
    async def taken(self, owner: Account) -> AsyncIterator[None]:
        granted = asyncio.Event()
        self._charge_open_pages()
        self._waiting[granted] = owner
        self._hand_out()
        try:
            await granted.wait()
            yield
        finally:
            self._charge_open_pages()
            if granted.is_set():
                self._held -= Counter([owner])
            else:
                del self._waiting[granted]
            self._hand_out()

    def _charge_open_pages(self) -> None:
        since, self._charged_at = self._charged_at, (now := self._clock())
        for owner, pages in self._held.items():
            self._shares.charge(*owner, pages * (now - since), now=now)

    def _hand_out(self) -> None:
        while owners := self._owners_with_room():
            owner = min(owners, key=lambda owner: self._shares.rank(*owner, now=self._charged_at))
            granted = next(event for event, waiter in self._waiting.items() if waiter == owner)
            del self._waiting[granted]
            self._held[owner] += 1
            granted.set()

    def _owners_with_room(self) -> list[Account]:
        """Return those who may open a page now, the longest waiting first."""
        waiting = dict.fromkeys(self._waiting.values())
        by_brand = Counter(owner.brand for owner in self._held.elements())
        brands = {owner.brand for owner in (*waiting, *self._held)}

        def reserve_for(owner: Account) -> int:
            if by_brand[owner.brand] < max(1, self._most // len(brands)):
                return self._most
            return 0 if self._held[owner] else self._most // 2

        return [owner for owner in waiting if by_brand.total() < self._most + reserve_for(owner)]
