"""Starts the executions that are due by their crawler's schedule."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from crawlerproj.control.coordinator.starting import new_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import CrawlerprojError, Unavailable
from crawlerproj.core.policy.schedules import next_run_time
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import COORDINATOR, JobContext

logger = logging.getLogger(__name__)
_AT_ONCE = 8  # Several start in parallel, because each may have to wait for DNS.


class Schedules:
    role = COORDINATOR
    every_s = 1.0

    async def step(self, context: JobContext) -> bool:
        now = datetime.now(UTC)
        due = await asyncio.to_thread(context.backends.records.crawlers.due, now, _AT_ONCE)
        turns = (
            asyncio.to_thread(start_scheduled_run, context.backends, *entry, now) for entry in due
        )
        for (crawler, _), execution in zip(due, await asyncio.gather(*turns), strict=True):
            if execution:
                context.reconcile_soon(execution, crawler.brand)
        return len(due) == _AT_ONCE


def start_scheduled_run(
    backends: Backends, crawler: Crawler, turn: datetime, now: datetime
) -> str | None:
    """Start a crawler's scheduled run, and return the execution's id, or None if none started.

    The execution is created before the schedule advances, and its id is derived from the scheduled
    time, so a repeat finds it.
    """
    records = backends.records
    execution = records.executions.latest(crawler)
    if execution is None or execution.state.ended:
        try:
            execution = new_execution(backends, crawler, attached=False, turn=turn)
        except Unavailable:
            raise
        except CrawlerprojError as error:
            logger.error("Skipped a turn of %s: %s", crawler.label, error)
            records.crawlers.advance_schedule(
                crawler, turn, next_run_time(crawler.options, turn, now)
            )
            return None
    if execution.turn != turn:  # An earlier execution is unfinished, so this run waits for it.
        delay = min(max((now - turn) / 10, timedelta(seconds=1)), timedelta(minutes=1))
        records.crawlers.postpone(crawler, turn, now + delay)
        return None
    records.crawlers.advance_schedule(crawler, turn, next_run_time(crawler.options, turn, now))
    logger.info("Queued execution %d of %s on schedule.", execution.number, crawler.label)
    return execution.id
