"""Keeps Scrapy's feeds complete when a user's spider is interrupted and resumed."""

import logging
from asyncio import to_thread
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import (
    FeedExporter,
    FeedSlot,
    FileFeedStorage,
    StdoutFeedStorage,
)

from crawlerproj.core.model.environment import program
from crawlerproj.core.model.item import StoredItem
from crawlerproj.worker.assignment import worker_of

logger = logging.getLogger(__name__)
_AT_ONCE = 1000


def flush_feeds(crawler: Crawler) -> None:
    """Write out the feeds that are appended to. Call it before their items count as stored."""
    exporter = crawler.get_extension(FeedExporter)
    for slot in exporter.slots if exporter else ():
        if slot.file and _is_appended_to(slot) and "postprocessing" not in slot.feed_options:
            slot.file.flush()


class ResumedFeeds:
    """A feed that is written anew by each process first gets the items that are stored already."""

    def __init__(self, crawler: Crawler) -> None:
        outbox = worker_of(crawler).state.outbox
        if outbox is None or not crawler.settings.getdict("FEEDS"):
            raise NotConfigured
        self._crawler = crawler
        self._execution = outbox.execution
        self._items = worker_of(crawler).backends.records.items
        crawler.signals.connect(self._export_stored_items, signals.engine_started)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _export_stored_items(self) -> None:
        exporter, spider = self._crawler.get_extension(FeedExporter), self._crawler.spider
        if not (exporter and spider) or all(map(_is_appended_to, exporter.slots)):
            return
        count, after = 0, ""
        while stored := await to_thread(self._read, after):
            # `start` runs again, and with it the items that came from no site.
            for each in (each for each in stored if (each.url or "").startswith("http")):
                exporter.item_scraped(each.as_json()["item"], spider)
                count += 1
            after = stored[-1].cursor
        if count:
            logger.info("The feeds start with the %d items that were stored before.", count)
        if count and any(slot.feed_options.get("item_classes") for slot in exporter.slots):
            logger.warning(
                "A stored item has no class, so feeds with item_classes lack those: %s items %s",
                *(program(), self._execution.crawler.reference),
            )

    def _read(self, after: str) -> list[StoredItem]:
        return list(self._items.of(self._execution, only_its_own=True, after=after, most=_AT_ONCE))


def _is_appended_to(slot: FeedSlot) -> bool:
    is_local = isinstance(slot.storage, FileFeedStorage | StdoutFeedStorage)
    return is_local and not slot.feed_options.get("overwrite")
