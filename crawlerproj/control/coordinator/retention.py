"""Deletes the rows of old executions, and then the packs that nothing points into."""

from asyncio import to_thread
from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import COORDINATOR, JobContext
from crawlerproj.stores.records.mongo_records import Records

GRACE = timedelta(days=1)
# A new pack is not treated as unused, because it is stored before the pages that point into it.
_YOUNG_PACK = timedelta(hours=1)
_PASSES_PER_PACK_CHECK = 50


class Retention:
    role = COORDINATOR
    every_s = 60.0

    async def step(self, context: JobContext) -> bool:
        return await to_thread(apply_retention, context.backends, datetime.now(UTC))


def apply_retention(backends: Backends, now: datetime, crawler: Crawler | None = None) -> bool:
    """Apply retention to one ended execution, of `crawler` if given.

    Return False if none is due.
    """
    executions = backends.records.executions
    if (execution := executions.next_for_retention(now, crawler)) is None:
        return False
    if execution.is_fast:
        _expire_fast_pass(backends, execution, now)
        return True
    if execution.tally is None:  # The execution was cancelled, and its workers have flushed by now.
        executions.keep_tally(execution.id, backends.records.tally(execution.id))
    _expire_rows(backends, execution.crawler)
    # Until rows expire, every pack has a row that points into it.
    pending = execution.serial > backends.settings.keep_executions and expire_packs(
        backends, execution.crawler, now
    )
    executions.retention_applied(execution, again_at=now + GRACE if pending else None)
    return True


def _expire_fast_pass(backends: Backends, execution: Execution, now: datetime) -> None:
    """Delete a fast pass a day after it ended.

    The crawler's last execution loses only its rows, since the next serial follows from it.
    """
    records = backends.records
    if now < (expires_at := (execution.ended_at or now) + GRACE):
        records.executions.retention_applied(execution, again_at=expires_at)
        return
    records.delete_rows(execution.id)
    if execution.serial % _PASSES_PER_PACK_CHECK == 0:
        expire_packs(backends, execution.crawler, now)
    if records.executions.has_successor(execution):
        records.executions.delete(execution.id)
    else:
        records.executions.mark_rows_expired(execution.id)
        records.executions.retention_applied(execution, again_at=now + GRACE)


def _expire_rows(backends: Backends, crawler: Crawler) -> None:
    records = backends.records
    for old in records.executions.with_rows(crawler)[: -backends.settings.keep_executions]:
        if old.tally is None:
            records.executions.keep_tally(old.id, records.tally(old.id))
        records.delete_rows(old.id)
        records.executions.mark_rows_expired(old.id)


def unused_among(records: Records, crawler: Crawler, packs: set[str]) -> set[str]:
    """Return the packs that no page or row points into. Rows are read only while any are left."""
    unused = packs - records.pages.packs_in_use(crawler.id)
    for execution in records.executions.with_rows(crawler):
        if unused:
            unused -= records.rows.packs_in_use(execution.id)
    return unused


def expire_packs(backends: Backends, crawler: Crawler, now: datetime) -> bool:
    """Delete the packs that have been unused for a day. Return whether others are still waiting.

    An execution that began before a pack was marked may be about to refer to it, however long it
    has been paused or its process frozen, so the pack waits for its end.
    """
    records = backends.records
    writing = records.executions.still_writing(crawler.id, now).values()
    marked_by = min([now - GRACE, *(execution.since for execution in writing)])
    packs = records.bodies.packs_of(crawler.id)
    unused = unused_among(records, crawler, {pack.key for pack in packs})
    pending = False
    for pack in packs:
        if pack.key not in unused:
            # A writer reused one of the pack's bodies just before they left the index.
            if pack.unused_since:
                records.bodies.mark_unused(crawler.id, pack.key, None)
        elif pack.unused_since and pack.unused_since <= marked_by:
            backends.store.delete(pack.key)
            records.bodies.forget_pack(crawler.id, pack.key)
        else:
            pending = True
            if not pack.unused_since and now - pack.stored_at >= _YOUNG_PACK:
                records.bodies.mark_unused(crawler.id, pack.key, now)
    return pending
