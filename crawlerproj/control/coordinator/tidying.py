"""Frees what is no longer needed: expired versions, orphan packs and replaced lists of URLs."""

import logging
from asyncio import CancelledError, to_thread
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from crawlerproj.control.coordinator.orphan_packs import collect_orphans
from crawlerproj.control.coordinator.retention import GRACE, apply_retention, expire_packs
from crawlerproj.control.coordinator.version_expiry import expire_versions
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import COORDINATOR, JobContext

logger = logging.getLogger(__name__)
_Counts = dict[str, int]


class Tidying:
    role = COORDINATOR
    every_s = 60.0

    def __init__(self) -> None:
        self._steps: Iterator[_Counts] = iter(())
        self._due_at = datetime.now(UTC)

    async def step(self, context: JobContext) -> bool:
        if (now := datetime.now(UTC)) >= self._due_at:
            self._steps, self._due_at = _steps(context.backends, now, None), now + GRACE
        try:
            counts = await to_thread(next, self._steps, None)
        except (Unavailable, CancelledError):
            # A step that a lost session cancels goes on in its thread, so the next starts afresh.
            self._due_at = now
            raise
        if counts and counts.get("orphan_packs"):
            logger.info("Deleted packs that no record knew of: %d.", counts["orphan_packs"])
        return counts is not None


def tidy(backends: Backends, now: datetime, crawler: Crawler | None = None) -> Counter[str]:
    """Do all that a coordinator would by now, for one crawler or for all. Return what went."""
    while apply_retention(backends, now, crawler):
        pass
    totals = Counter[str]()
    for counts in _steps(backends, now, crawler):
        totals.update(counts)
    return totals


def _steps(backends: Backends, now: datetime, only: Crawler | None) -> Iterator[_Counts]:
    records = backends.records
    yield {"url_lists": records.replaced_url_lists.collect(now, GRACE, only.id if only else None)}
    if backends.settings.keep_versions_days:
        for crawler in [only] if only else records.crawlers.of_brand(None):
            yield from ({"expired_bytes": n} for n in expire_versions(backends, crawler, now))
            expire_packs(backends, crawler, now)
            yield {}
    for orphans in collect_orphans(backends, now, only.pack_prefix if only else ""):
        yield {"orphan_packs": len(orphans), "orphan_bytes": sum(pack.size for pack in orphans)}
