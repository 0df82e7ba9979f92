"""Compares the stored and the fresh version of a page, in a way that holds up no other crawler."""

from asyncio import to_thread

from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.items import PageItem
from crawlerproj.processing.comparison import Comparison, Version, compare, has_data_in_scripts
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.warc import body_of

_DEARNESS_OF_VIEWS = 3
_DEARNESS_OF_CONNECTORS = 1000  # An owner's selector may take seconds on a small page.


async def comparison_of(item: PageItem, backends: Backends) -> Comparison | None:
    """Compare an item whose page is stored, or return None if that cannot be read."""
    if item.comparison is None:
        try:
            item.comparison = await _compare(item, backends)
        except (CrawlerprojError, ValueError):
            return None
    return item.comparison


async def _compare(item: PageItem, backends: Backends) -> Comparison:
    fetch, known, options = item.fetch, item.fetch.known, item.fetch.options
    assert known and known.content and known.body and item.fresh
    fresh, stored = Version.of(*item.fresh, item.page.row.at), None
    if known.content.content_type in HTML_TYPES:
        body = await to_thread(_stored_body, known.body, backends)
        stored = Version.of(known.content, body, known.content.stored_at or fresh.at)
    needs_entities = options.connector or has_data_in_scripts(fresh.body)
    return await fetch.work.compute(
        fetch,
        len(fresh.body) + (len(stored.body) if stored else 0),
        compare,
        item.url,
        stored,
        fresh,
        options,
        fetch.scope.link_identity,
        dearness=_DEARNESS_OF_CONNECTORS if needs_entities else _DEARNESS_OF_VIEWS,
    )


def _stored_body(location: BodyLocation, backends: Backends) -> bytes:
    return body_of(backends.store.read(location))
