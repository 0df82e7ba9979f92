"""Gives `map` a crawler that no list shows, and deletes it afterwards."""

import secrets
import threading
from asyncio import to_thread
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from crawlerproj.control.operations.crawler_management import delete_crawler
from crawlerproj.control.operations.execution_lifecycle import cancel_execution
from crawlerproj.core.model.crawler import Crawler, CrawlerSpec
from crawlerproj.core.model.errors import CrawlerprojError, NotFound, Unavailable
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import USABLE, Outcome, Warn
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import COORDINATOR, JobContext
from crawlerproj.stores.records.crawlers import TEMPORARY_BRAND

_KEPT_FOR = timedelta(minutes=1)
_RENEW_EVERY_S = 10


@contextmanager
def temporary_crawler(backends: Backends, spec: CrawlerSpec) -> Iterator[Crawler]:
    delete_abandoned(backends, datetime.now(UTC))
    records, done = backends.records, threading.Event()
    crawler = records.crawlers.save(replace(spec, brand=TEMPORARY_BRAND, name=secrets.token_hex(6)))

    def keep() -> None:
        while not done.is_set():
            with suppress(Unavailable):
                records.temporary_crawlers.keep(crawler, datetime.now(UTC) + _KEPT_FOR)
            done.wait(_RENEW_EVERY_S)

    try:
        threading.Thread(target=keep, daemon=True).start()
        yield crawler
    finally:
        done.set()
        delete_temporary(backends, crawler)


def delete_abandoned(backends: Backends, now: datetime) -> None:
    """Delete the temporary crawlers whose processes were killed."""
    for crawler in backends.records.temporary_crawlers.expired(now, unmarked_until=now + _KEPT_FOR):
        delete_temporary(backends, crawler)


def delete_temporary(backends: Backends, crawler: Crawler) -> None:
    with suppress(NotFound):  # It has no execution.
        cancel_execution(backends, crawler)
    delete_crawler(backends, crawler)


class AbandonedMaps:
    role = COORDINATOR
    every_s = 30.0

    async def step(self, context: JobContext) -> bool:
        await to_thread(delete_abandoned, context.backends, datetime.now(UTC))
        return False


def pages_found(
    backends: Backends, execution: Execution, after: str = ""
) -> Iterator[dict[str, object]]:
    return (
        {"url": row.url, "title": row.title}
        for row in backends.records.rows.of_execution(execution.id, after=after)
        if row.outcome in USABLE and row.warning != Warn.SOFT_404
    )


def why_no_page(backends: Backends, execution: Execution) -> CrawlerprojError:
    for row in backends.records.rows.of_execution(execution.id):
        if row.reason or row.outcome is not Outcome.REDIRECTED:
            cause = ": ".join(filter(None, (row.reason or row.warning, row.detail)))
            return CrawlerprojError(f"no page was found; {row.url} ended as {cause}")
    return CrawlerprojError("no page was found")
