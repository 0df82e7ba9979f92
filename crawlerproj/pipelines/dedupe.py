"""Decides whether a page is unchanged, so that it is not stored again."""

from dataclasses import replace
from typing import Self

from scrapy.crawler import Crawler

from crawlerproj.core.extract.differences import Difference
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.options import Compare
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import BodyLocation, Content, Page
from crawlerproj.core.policy.scope import applies
from crawlerproj.items import PageItem, warning_for
from crawlerproj.pipelines.versions import comparison_of
from crawlerproj.processing.comparison import has_data_in_scripts
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.assignment import worker_of

_ROTATIONS_THAT_ARE_NOISE = 3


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
        if item.hash == stored.hash or await self._looks_the_same(item, stored):
            item.outcome, item.hash, item.body = Outcome.UNCHANGED, stored.hash, None
            _keep_the_stored_body(item.page, stored, known.body)
        return item

    async def _looks_the_same(self, item: PageItem, stored: Content) -> bool:
        """Compare fingerprints, and only if those differ read the stored body to compare views."""
        fresh = item.page.content
        assert fresh and item.body and stored.stored_at
        both_html = {fresh.content_type, stored.content_type} <= HTML_TYPES
        if item.fetch.options.compare is Compare.BYTES or not both_html:
            return False
        same_source = stored.fingerprint and fresh.fingerprint == stored.fingerprint
        # A connector reads classes and scripts, which a fingerprint leaves out.
        is_selected = any(applies(each, item.url) for each in item.fetch.options.connector)
        if same_source and not (is_selected or has_data_in_scripts(item.body)):
            return True
        # Storing the page again loses nothing, if the stored body cannot be read.
        if (comparison := await comparison_of(item, self._backends)) is None:
            return False
        found = comparison.difference
        if found is Difference.OTHER_CARDS:
            fresh.card_rotations = min(stored.card_rotations + 1, _ROTATIONS_THAT_ARE_NOISE)
            return fresh.card_rotations == _ROTATIONS_THAT_ARE_NOISE
        return found is Difference.NONE


def _keep_the_stored_body(page: Page, stored: Content, location: BodyLocation) -> None:
    """Point the page at the stored body, but keep what was read from the fresh one."""
    page.body, page.row.warning = location, warning_for(stored) or page.row.warning
    if page.content and page.content is not stored:
        page.content = replace(
            page.content,
            hash=stored.hash,
            size=stored.size,
            charset=stored.charset,
            safe_to_parse=stored.safe_to_parse,
            stored_at=stored.stored_at,
            fingerprint=page.content.fingerprint or stored.fingerprint,
            outline_hash=page.content.outline_hash or stored.outline_hash,
            card_rotations=page.content.card_rotations or stored.card_rotations,
            notice=stored.notice,
        )
        page.content_differs = page.content != stored
