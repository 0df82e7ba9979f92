"""Stores the keys of each page's text blocks, and each site's template: the keys that repeat."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pymongo import DeleteOne, ReplaceOne

from crawlerproj.core.policy.urls import origin_of
from crawlerproj.stores.records.database import (
    Database,
    owned_among,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)


class PageBlocks(NamedTuple):
    title: str
    keys: Sequence[int]  # These are in the page's order.


class SiteBlocks:
    def __init__(self, database: Database) -> None:
        self._blocks, self._templates = database.blocks, database.templates

    @reports_outages
    def write(self, crawler: str, pages: Mapping[str, PageBlocks | None]) -> None:
        """Replace the blocks of each URL, or delete them where there are none."""
        writes: list[DeleteOne | ReplaceOne[dict[str, object]]] = []
        for url, page in pages.items():
            # The digest orders a site's pages evenly, so that the first few are a fair sample.
            digest = hashlib.sha256(url.encode()).hexdigest()[:16]
            query = {"_id": owned_id(owned_id(crawler, origin_of(url)), digest)}
            if page:
                writes.append(ReplaceOne(query, {"url": url, **page._asdict()}, True))
            else:
                writes.append(DeleteOne(query))
        if writes:
            self._blocks.bulk_write(writes, ordered=False)

    def sample(self, crawler: str, origin: str, most: int) -> list[PageBlocks]:
        """Return some of a site's pages. Which they are does not depend on the order of writing."""
        query = owned_by(owned_id(crawler, origin))
        found = paged(self._blocks, query, fields=PageBlocks._fields, most=most)
        return [PageBlocks(page["title"], page["keys"]) for page in found]

    def urls_with(self, crawler: str, origin: str, keys: Collection[int]) -> list[str]:
        """Return the pages that have one of `keys`."""
        query = {"keys": {"$in": list(keys)}} | owned_by(owned_id(crawler, origin))
        return [page["url"] for page in paged(self._blocks, query, fields=["url"])]

    @reports_outages
    def templates(self, crawler: str, urls: Collection[str]) -> dict[str, frozenset[int]]:
        """Return the template of each URL's origin, which may be empty."""
        origins = {url: origin_of(url) for url in urls}
        found = {
            template["_id"].partition(" ")[2]: frozenset(template["keys"])
            for ids in owned_among(crawler, set(origins.values()))
            for template in self._templates.find({"_id": ids})
        }
        return {url: found.get(origin, frozenset()) for url, origin in origins.items()}

    @reports_outages
    def save_template(self, crawler: str, origin: str, keys: Collection[int]) -> None:
        query = {"_id": owned_id(crawler, origin)}
        self._templates.replace_one(query, {"keys": sorted(keys)}, upsert=True)

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._blocks.delete_many(owned_by(crawler))
        self._templates.delete_many(owned_by(crawler))
