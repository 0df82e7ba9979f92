"""Says how an execution stands when Scrapy's own `crawl` has run it, in another project."""

import logging
from asyncio import to_thread
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.control.coordinator.tidying import tidy
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.worker.assignment import worker_of

logger = logging.getLogger(__name__)


class ClosingReport:
    def __init__(self, crawler: Crawler) -> None:
        self._worker = worker_of(crawler)
        if crawler.settings["COMMANDS_MODULE"].startswith("crawlerproj."):
            raise NotConfigured  # Our own commands print a whole summary.
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _closed(self) -> None:
        if crash := self._worker.crash:
            logger.error("The crawl has stopped on a fault in crawlerproj.", exc_info=crash)
        with suppress(Unavailable):
            await to_thread(self._report)

    def _report(self) -> None:
        backends, attached = self._worker.backends, self._worker.state.attached
        if (execution := backends.records.executions.get(attached or "")) is None:
            return
        crawler, tally = execution.crawler, backends.records.summary(execution).tally
        counts = "".join(f", {n:,} {outcome}" for outcome, n in tally.counts.items() if n)
        logger.info(
            "Execution %d of %s: %s. Items: %s. Requests: %s%s. %s",
            *(execution.number, crawler.name, execution.state),
            *(f"{tally.items:,}", f"{tally.total:,}", counts),
            f"See: {program()} items {crawler.reference}"
            if execution.state.ended
            else "The same command goes on with it.",
        )
        # On a laptop there may never be a coordinator.
        if execution.state.ended:
            tidy(backends, datetime.now(UTC), crawler)
