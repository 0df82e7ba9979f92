"""Compares a page with the stored one, so that an unchanged page is not stored again."""

from asyncio import to_thread
from typing import Self

from scrapy.crawler import Crawler

from crawlerproj.control.operations.lookups import body_at
from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.crawler import Compare
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import Content
from crawlerproj.items import PageItem
from crawlerproj.spiders.base import FrontierSpider
from crawlerproj.spiders.parse_response import fingerprint_for
from crawlerproj.stores.backends import Backends


class DedupePipeline:
    """The stored page came with the task, in one query for a whole batch."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        assert isinstance(crawler.spider, FrontierSpider)
        return cls(crawler.spider.worker.backends)

    async def process_item(self, item: PageItem) -> PageItem:
        stored = item.visit.known.content if item.visit.known else None
        if item.verdict:
            item.outcome = item.verdict.outcome
        elif stored is None:
            item.outcome = Outcome.NEW
        # What is known to be the same, as by a 304, has no hash.
        elif item.hash in (None, stored.hash) or await self._differs_only_in_noise(item, stored):
            item.outcome, item.hash, item.body = Outcome.UNCHANGED, stored.hash, None
            if item.content:
                item.content.fingerprint = item.content.fingerprint or stored.fingerprint
        else:
            item.outcome = Outcome.CHANGED
        return item

    async def _differs_only_in_noise(self, item: PageItem, stored: Content) -> bool:
        """A file has no fingerprint until its bytes first differ; its stored body is read then."""
        visit, fresh = item.visit, item.content
        assert fresh and item.body and visit.known and visit.known.body
        both_html = {fresh.content_type, stored.content_type} <= HTML_TYPES
        if visit.run.options.compare is Compare.BYTES or not both_html:
            return False

        def of(content: Content, body: bytes) -> str:
            return fingerprint_for(visit, as_utf8(body, f"charset={content.charset}")[0])

        fresh.fingerprint = fresh.fingerprint or of(fresh, item.body)
        if stored.fingerprint:
            return fresh.fingerprint == stored.fingerprint
        try:
            body = await to_thread(body_at, self._backends, visit.known.body)
        except CrawlerprojError:
            return False  # Storing it again loses nothing.
        return fresh.fingerprint == of(stored, body)
