"""Tracks the outages of stores that a worker is waiting for."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterator

from crawlerproj.core.model.errors import CrawlerprojError, DiskFull

logger = logging.getLogger(__name__)
_RETRY_AFTER_S = 1
_SLOW_S = 4
_DISK = "DiskWatch"  # That job ends the report of a full disk that explains another outage.


class OutageTracker:
    def __init__(self, revive: Callable[[], None]) -> None:
        self._revive = revive
        self._by_activity: dict[str, str] = {}
        self._of_full_disks: set[str] = set()
        self._asked_at: dict[str, float] = {}

    @property
    def message(self) -> str | None:
        now = time.monotonic()
        slow = (
            f"{store} has not answered for {now - since:.0f} s"
            for store, since in list(self._asked_at.items())
            if now - since > _SLOW_S
        )
        # A full disk comes first, since it may be the cause of the others.
        known = sorted(self._by_activity.items(), key=lambda o: o[0] not in self._of_full_disks)
        return known[0][1] if known else next(slow, None)

    @contextlib.contextmanager
    def asking(self, store: str) -> Iterator[None]:
        """Time a call to a store, so that one which hangs without an error is reported too."""
        self._asked_at[store] = time.monotonic()
        try:
            yield
        finally:
            self._asked_at.pop(store, None)

    def report(self, activity: str, error: Exception) -> None:
        if isinstance(error, DiskFull):
            if not self._of_full_disks:
                logger.warning("%s. What needs it waits for room; nothing is lost.", error)
            self._of_full_disks.add(activity)
        else:
            if not self._by_activity:
                logger.warning("%s. Waiting for it; nothing is lost.", str(error).rstrip("."))
            self._of_full_disks.discard(activity)
        self._by_activity[activity] = str(error)

    async def wait_and_retry(self, activity: str, error: Exception) -> None:
        """Report the failure, and return when it is worth trying again."""
        self.report(activity, error)
        await asyncio.sleep(_RETRY_AFTER_S)
        with contextlib.suppress(CrawlerprojError):
            try:
                await asyncio.to_thread(self._revive)
            except DiskFull as full:
                self.report(_DISK, full)

    def clear(self, activity: str) -> None:
        self._of_full_disks.discard(activity)
        if self._by_activity.pop(activity, None) and not self._by_activity:
            logger.info("The outage is over.")
