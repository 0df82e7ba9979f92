"""Scrapy's core statistics, with a cheaper count of items."""

from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions import corestats
from scrapy.statscollectors import StatsCollector


class CoreStats(corestats.CoreStats):
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        extension = super().from_crawler(crawler)
        # Scrapy starts an asyncio task for each receiver of this signal, for every item.
        crawler.signals.disconnect(extension.item_scraped, signals.item_scraped)
        return extension


class ItemCountPipeline:
    """As the last pipeline, it counts the items that no other has dropped."""

    def __init__(self, stats: StatsCollector) -> None:
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        extensions = crawler.extensions.middlewares if crawler.extensions else ()
        if not any(isinstance(extension, CoreStats) for extension in extensions):
            raise NotConfigured  # Scrapy's own extension counts the items, or nothing should.
        return cls(crawler.stats)

    def process_item(self, item: Any) -> Any:
        self._stats.inc_value("item_scraped_count")
        return item
