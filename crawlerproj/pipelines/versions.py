"""Reads the stored and the fresh version of a page, off the event loop, for a comparison."""

from asyncio import to_thread

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.extract.page_view import PageView, view_of
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.page import Content
from crawlerproj.items import PageItem, Views
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.warc import body_of


def has_data_in_scripts(body: bytes) -> bool:
    """Tell whether JSON-LD may hide in a script, which a fingerprint leaves out."""
    return b"self.__next_" in body and b"ld+json" in body


async def views_of(item: PageItem, backends: Backends) -> Views | None:
    """Return the views of an item whose page is stored, or None if that cannot be read."""
    if item.views is None:
        try:
            item.views = await to_thread(_read_both, item, backends)
        except (CrawlerprojError, ValueError):
            return None
    return item.views


def _read_both(item: PageItem, backends: Backends) -> Views:
    known = item.fetch.known
    assert known and known.content and known.body and item.fresh
    options = item.fetch.options
    needs_entities = bool(options.connector) or has_data_in_scripts(item.fresh[1])

    def read(content: Content, body: bytes) -> tuple[PageView, list[Entity]]:
        utf8, _ = as_utf8(body, f"charset={content.charset}")
        tree, entities = parse(utf8, safe_to_parse=content.safe_to_parse), []
        # A connector may select what no visitor sees, or depend on a class that was renamed.
        if needs_entities:
            from crawlerproj.processing.connectors import entities_of

            entities = entities_of(tree, utf8, item.url, options.connector).entities
        keep, drop = options.keep_selectors, options.drop_selectors
        return view_of(tree, item.fetch.scope.link_identity, keep=keep, drop=drop), entities

    after, new_entities = read(*item.fresh)
    if known.content.content_type not in HTML_TYPES:
        return Views(PageView(title=item.url), after, same_entities=False)
    before, old_entities = read(known.content, body_of(backends.store.read(known.body)))
    return Views(before, after, old_entities == new_entities)
