"""Decides whether a page is unchanged, so that it is not stored again."""

from asyncio import to_thread
from dataclasses import replace
from typing import Self

from scrapy.crawler import Crawler

from crawlerproj.addon import worker_of
from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.extract.noise import fingerprint
from crawlerproj.core.model.crawler import Compare
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import BodyLocation, Content, Page
from crawlerproj.items import PageItem
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.warc import body_of


class DedupePipeline:
    """The stored page's record comes with the task, so a comparison needs no query."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(worker_of(crawler).backends)

    async def process_item(self, item: PageItem) -> PageItem:
        known = item.fetch.known
        if not (item.outcome is Outcome.CHANGED and known and known.content and known.body):
            return item
        stored = known.content
        if item.hash == stored.hash or await self._differs_only_in_noise(item, stored, known.body):
            item.outcome, item.hash, item.body = Outcome.UNCHANGED, stored.hash, None
            _keep_the_stored_body(item.page, stored, known.body)
        return item

    async def _differs_only_in_noise(
        self, item: PageItem, stored: Content, location: BodyLocation
    ) -> bool:
        """Compare fingerprints. If the stored page has none, its body is read to compute it."""
        fresh, scope = item.page.content, item.fetch.scope
        assert fresh and item.body
        both_html = {fresh.content_type, stored.content_type} <= HTML_TYPES
        if item.fetch.options.compare is Compare.BYTES or not both_html:
            return False

        def fingerprint_of(content: Content, body: bytes) -> str:
            return fingerprint(as_utf8(body, f"charset={content.charset}")[0], scope.link_identity)

        fresh.fingerprint = fresh.fingerprint or fingerprint_of(fresh, item.body)
        if stored.fingerprint:
            return fresh.fingerprint == stored.fingerprint
        try:
            body = await to_thread(lambda: body_of(self._backends.store.read(location)))
        except (CrawlerprojError, ValueError):
            return False  # Storing the page again loses nothing.
        return fresh.fingerprint == fingerprint_of(stored, body)


def _keep_the_stored_body(page: Page, stored: Content, location: BodyLocation) -> None:
    """Point the page at the stored body, but keep what was read from the fresh one."""
    page.body = location
    if page.content and page.content is not stored:
        page.content = replace(
            page.content,
            hash=stored.hash,
            size=stored.size,
            charset=stored.charset,
            safe_to_parse=stored.safe_to_parse,
            stored_at=stored.stored_at,
            fingerprint=page.content.fingerprint or stored.fingerprint,
        )
        page.content_differs = page.content != stored
