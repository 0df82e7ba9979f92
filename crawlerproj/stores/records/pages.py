"""Stores each crawler's latest state of each URL. A write never replaces a later version."""

from collections.abc import Collection, Iterator, Sequence

from pymongo.errors import BulkWriteError

from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.outcome import USABLE, Error
from crawlerproj.core.model.page import Page
from crawlerproj.stores.records.database import (
    Database,
    duplicates_in,
    has_at_least,
    insert_once,
    owned_among,
    owned_by,
    owned_id,
    paged,
    reports_outages,
    values_of,
)
from crawlerproj.stores.records.page_documents import (
    WITHOUT_LINKS,
    decode_page,
    new_document,
    update_of,
)

CrawlerUrl = tuple[str, str]


class Pages:
    def __init__(self, database: Database) -> None:
        self._pages = database.pages

    @reports_outages
    def find(self, wanted: Sequence[CrawlerUrl]) -> dict[CrawlerUrl, Page]:
        """Return the pages that exist among these (crawler id, URL) pairs."""
        found = {}
        for start in range(0, len(wanted), 1000):
            ids = {owned_id(*pair): pair for pair in wanted[start : start + 1000]}
            for document in self._pages.find({"_id": {"$in": list(ids)}}, batch_size=len(ids) + 1):
                found[ids[document["_id"]]] = decode_page(document)
        return found

    @reports_outages
    def write(self, pages: Sequence[tuple[str, Page]], *, likely_new: Sequence[bool]) -> list[int]:
        """Write each page over a lower version only; return the positions of those refused."""
        # An insert costs MongoDB far less than an upsert, and a first crawl is all inserts.
        fresh = [index for index, new in enumerate(likely_new) if new]
        taken = insert_once(self._pages, [new_document(*pages[index]) for index in fresh])
        rest = [index for index, new in enumerate(likely_new) if not new]
        rest += [fresh[position] for position in taken]
        try:
            if rest:
                self._pages.bulk_write([update_of(*pages[index]) for index in rest], ordered=False)
        except BulkWriteError as error:
            return [rest[position] for position in duplicates_in(error)]
        return []

    @reports_outages
    def any_usable(self, crawler: str, urls: Collection[str]) -> bool:
        """Tell whether the latest fetch of any of these URLs gave a page."""
        usable = {"row.outcome": {"$in": list(USABLE)}}
        return any(
            self._pages.find_one({"_id": ids} | usable, []) for ids in owned_among(crawler, urls)
        )

    @reports_outages
    def depths(self, crawler: str) -> tuple[dict[str, int], set[str]]:
        """Return the depth of every URL that has been a task, and the set of dead URLs.

        A URL is dead if it gave no page, for a reason that is not transient.
        """
        depths, dead = {}, set()
        for page in self._pages.find(
            owned_by(crawler), ["row.url", "row.depth", "row.outcome", "row.error"]
        ):
            row = page["row"]
            depths[row["url"]] = row["depth"]
            if row["outcome"] not in USABLE and row["error"] != Error.TRANSIENT:
                dead.add(row["url"])
        return depths, dead

    def of_crawler(self, crawler: str) -> Iterator[Page]:
        return map(decode_page, paged(self._pages, owned_by(crawler)))

    @reports_outages
    def has_at_least(self, crawler: str, count: int) -> bool:
        return has_at_least(self._pages, crawler, count)

    def stored(self, crawler: str, *, with_links: bool = False) -> Iterator[Page]:
        """Yield the crawler's pages that have a stored body, in URL order."""
        query = owned_by(crawler) | {"body": {"$exists": True}}
        fields = None if with_links else WITHOUT_LINKS
        return map(decode_page, paged(self._pages, query, fields=fields))

    def html_titles(self, crawler: str) -> Iterator[tuple[str, str | None]]:
        """Yield the URL and title of each stored HTML page, in URL order."""
        html = {"body": {"$exists": True}, "content.content_type": {"$in": list(HTML_TYPES)}}
        pages = paged(self._pages, owned_by(crawler) | html, fields=["row.url", "content.title"])
        return ((page["row"]["url"], page["content"].get("title")) for page in pages)

    @reports_outages
    def count_stored(self, crawler: str) -> int:
        return self._pages.count_documents(owned_by(crawler) | {"body": {"$exists": True}})

    @reports_outages
    def packs_in_use(self, crawler: str) -> set[str]:
        current = values_of(self._pages, "body.pack", owned_by(crawler))
        return current | values_of(self._pages, "earlier.body.pack", owned_by(crawler))

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._pages.delete_many(owned_by(crawler))
