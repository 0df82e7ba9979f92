"""Scrapy's stats, at less cost for each page."""

from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions import corestats
from scrapy.statscollectors import MemoryStatsCollector


class CoreStats(corestats.CoreStats):
    """The backoff middleware counts the responses instead, and the store pipeline the items."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, signals.item_scraped)
        crawler.signals.disconnect(stats.response_received, signals.response_received)
        return stats


class StatsCollector(MemoryStatsCollector):
    __getattribute__ = object.__getattribute__  # Scrapy's checks each call for an old argument.
