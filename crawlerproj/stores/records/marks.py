"""The processor's queue. A page is marked for processing by the same write that changes it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from crawlerproj.core.model.page import Page
from crawlerproj.stores.records.database import (
    Database,
    Document,
    marked_for,
    owned_among,
    owned_by,
    owned_id,
    reports_outages,
)
from crawlerproj.stores.records.page_documents import (
    WITHOUT_LINKS,
    decode_page,
    with_processing_mark,
)


class PendingChange(NamedTuple):
    serial: int
    outcome: str
    hash: str | None
    at: datetime


@dataclass(frozen=True, slots=True)
class Marked:
    page: Page  # The page is loaded without its links.
    changes: list[PendingChange]
    marks: int  # How many times the page has ever been marked.


class Marks:
    def __init__(self, database: Database) -> None:
        self._pages = database.pages

    @reports_outages
    def crawlers(self) -> list[str]:
        return marked_for(self._pages, "unprocessed_for")

    @reports_outages
    def count(self, crawler: str) -> int:
        return self._pages.count_documents({"unprocessed_for": crawler})

    @reports_outages
    def backlog(self) -> tuple[int, datetime | None]:
        """Return how many pages of all crawlers are marked, and since when the oldest is."""
        figures = {"_id": None, "count": {"$sum": 1}, "since": {"$min": "$unprocessed_since"}}
        steps: list[Document] = [{"$match": {"unprocessed_for": {"$gt": ""}}}, {"$group": figures}]
        found = next(self._pages.aggregate(steps), {})
        return found.get("count", 0), found.get("since")

    @reports_outages
    def oldest(self, crawler: str, most: int) -> list[Marked]:
        found = self._pages.find({"unprocessed_for": crawler}, WITHOUT_LINKS, batch_size=most + 1)
        return [
            Marked(decode_page(p), [PendingChange(*c) for c in p.get("changes", ())], p["marks"])
            for p in found.sort("unprocessed_since").limit(most)
        ]

    @reports_outages
    def clear(self, crawler: str, done: Sequence[Marked]) -> None:
        """Take processed pages off the queue, unless they were marked again since being read."""
        groups: defaultdict[int, list[str]] = defaultdict(list)
        for marked in done:
            groups[marked.marks].append(owned_id(crawler, marked.page.row.url))
        cleared = {"$unset": dict.fromkeys(("unprocessed_for", "unprocessed_since", "changes"), "")}
        for marks, ids in groups.items():
            self._pages.update_many({"_id": {"$in": ids}, "marks": marks}, cleared)

    @reports_outages
    def mark(self, crawler: str, urls: Sequence[str]) -> None:
        for ids in owned_among(crawler, urls):
            self._mark(crawler, {"_id": ids})

    @reports_outages
    def mark_all(self, crawler: str) -> int:
        return self._mark(crawler, owned_by(crawler) | {"body": {"$exists": True}})

    def _mark(self, crawler: str, query: Document) -> int:
        return self._pages.update_many(
            query, with_processing_mark(crawler, {}, datetime.now(UTC))
        ).matched_count
