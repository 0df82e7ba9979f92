"""Tells how two versions of a page differ, to a visitor and to the crawler's connectors."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple, Self

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.differences import Difference, difference, is_replaced, is_substantial
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.noise import fingerprint
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.page import Content


class Version(NamedTuple):
    body: bytes
    charset: str | None
    safe_to_parse: bool | None
    fingerprint: str | None
    at: datetime

    @classmethod
    def of(cls, content: Content, body: bytes, at: datetime) -> Self:
        return cls(body, content.charset, content.safe_to_parse, content.fingerprint, at)

    def utf8(self) -> bytes:
        return as_utf8(self.body, f"charset={self.charset}")[0]


class Comparison(NamedTuple):
    difference: Difference
    is_replaced: bool  # A short notice stands where other content was.
    lost_a_page: bool  # What it replaced was too much for an edit to have done that.


def has_data_in_scripts(body: bytes) -> bool:
    """Tell whether JSON-LD may hide in a script, which a fingerprint leaves out."""
    return b"self.__next_" in body and b"ld+json" in body


def compare(
    url: str,
    stored: Version | None,
    fresh: Version,
    options: Options,
    same_link: Callable[[str], str],
) -> Comparison:
    """Compare two versions in HTML. `stored` is None if that one is of another type."""
    needs_entities = bool(options.connector) or has_data_in_scripts(fresh.body)
    lacks_a_fingerprint = (
        stored and fresh.fingerprint and not (stored.fingerprint or needs_entities)
    )
    if (
        stored
        and lacks_a_fingerprint
        and fingerprint(stored.utf8(), same_link) == fresh.fingerprint
    ):
        return Comparison(Difference.NONE, is_replaced=False, lost_a_page=False)

    from crawlerproj.core.extract.page_view import PageView, view_of

    def read(version: Version) -> tuple[PageView, list[Entity]]:
        utf8 = version.utf8()
        tree, entities = parse(utf8, safe_to_parse=version.safe_to_parse), []
        # A connector may select what no visitor sees, or depend on a class that was renamed.
        if needs_entities:
            from crawlerproj.processing.connectors import entities_of

            entities = entities_of(tree, utf8, url, options.connector).entities
        keep, drop = options.keep_selectors, options.drop_selectors
        return view_of(tree, same_link, keep=keep, drop=drop), entities

    after, new_entities = read(fresh)
    before, old_entities = read(stored) if stored else (PageView(title=url), [])
    found = Difference.CONTENT
    if stored and old_entities == new_entities:
        found = difference(before, stored.at, after, fresh.at)
    replaced = is_replaced(before, after)
    return Comparison(found, replaced, replaced and (not stored or is_substantial(before)))
