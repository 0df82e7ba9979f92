"""Tracks the outages of stores that a worker is waiting for."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterator

from crawlerproj.core.model.errors import CrawlerprojError, DiskFull, Store, Unavailable

logger = logging.getLogger(__name__)
_RETRY_AFTER_S = 1
_SLOW_S = 4
_DISK = "DiskWatch"  # That job ends the report of a full disk that explains another outage.


class OutageTracker:
    def __init__(self, revive: Callable[[], None]) -> None:
        self._revive = revive
        self._by_activity: dict[str, Unavailable] = {}
        self._open_calls: dict[str, tuple[float, tuple[Store, ...]]] = {}

    @property
    def message(self) -> str | None:
        # A full disk comes first, since it may be the cause of the others.
        outages = sorted(self._outages(), key=lambda error: not isinstance(error, DiskFull))
        return str(outages[0]) if outages else None

    @property
    def stores(self) -> set[Store]:
        return {error.store for error in self._outages()}

    def _outages(self) -> list[Unavailable]:
        """Return the reported errors or, if there are none, the calls that hang."""
        now = time.monotonic()
        return list(self._by_activity.values()) or [
            Unavailable(f"{name} has not answered for {now - since:.0f} s", store)
            for name, (since, stores) in list(self._open_calls.items())
            if now - since > _SLOW_S
            for store in stores
        ]

    @contextlib.contextmanager
    def asking(self, name: str, *stores: Store) -> Iterator[None]:
        """Time a call to the stores, so that one which hangs without an error is reported too."""
        self._open_calls[name] = time.monotonic(), stores
        try:
            yield
        finally:
            self._open_calls.pop(name, None)

    def report(self, activity: str, error: Unavailable) -> None:
        if isinstance(error, DiskFull):
            if not any(isinstance(known, DiskFull) for known in self._by_activity.values()):
                logger.warning("%s. What needs it waits for room; nothing is lost.", error)
        elif not self._by_activity:
            logger.warning("%s. Waiting for it; nothing is lost.", str(error).rstrip("."))
        self._by_activity[activity] = error

    async def wait_and_retry(self, activity: str, error: Unavailable) -> None:
        """Report the failure, and return when it is worth trying again."""
        self.report(activity, error)
        await asyncio.sleep(_RETRY_AFTER_S)
        with contextlib.suppress(CrawlerprojError):
            try:
                await asyncio.to_thread(self._revive)
            except DiskFull as full:
                self.report(_DISK, full)

    def clear(self, activity: str) -> None:
        if self._by_activity.pop(activity, None) and not self._by_activity:
            logger.info("The outage is over.")
