"""Finds the stored pages that an execution missed, and removes them."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime

from pymongo import UpdateOne

from crawlerproj.core.extract.media_types import is_image
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import USABLE, Outcome
from crawlerproj.core.model.page import SPARE, version_of
from crawlerproj.core.policy.removal import Missed
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_among,
    owned_by,
    owned_id,
    reports_outages,
)
from crawlerproj.stores.records.page_documents import decode_row, with_processing_mark
from crawlerproj.stores.trail_field import decode_trail

_STORED: Document = {"body": {"$exists": True}}
_OF_THE_BODY = (
    "content",
    "answer",
    "body",
    "earlier",
    "held_in",
    "history",
    "revisit_for",
    "revisit_at",
)


class Removals:
    def __init__(self, database: Database) -> None:
        self._pages = database.pages

    @reports_outages
    def missed(self, execution: Execution) -> list[Missed]:
        first = version_of(execution.serial, second_visit=False)
        unusable = {"version": {"$lte": first + 1}, "row.outcome": {"$nin": list(USABLE)}}
        query = _stored(execution) | {"$or": [{"version": {"$lt": first}}, unusable]}
        fields = ["row", "version", "trail", "held_in", "content.content_type", "content.worth"]
        return list(map(_decode_missed, self._pages.find(query, fields)))

    @reports_outages
    def stored_before(self, execution: Execution) -> list[str]:
        first = version_of(execution.serial, second_visit=False)
        fresh = {"version": {"$gte": first}, "row.outcome": Outcome.NEW}
        found = self._pages.find(_stored(execution) | {"$nor": [fresh]}, [])
        return [page["_id"].partition(" ")[2] for page in found]

    @reports_outages
    def last_redirects(self, crawler: str) -> dict[str, str]:
        """Return where each URL redirected when it last answered, even if it has failed since."""
        found = self._pages.find(owned_by(crawler) | {"moved_to": {"$ne": None}}, ["moved_to"])
        return {page["_id"].partition(" ")[2]: page["moved_to"] for page in found}

    @reports_outages
    def last_redirects_from(self, crawler: str, urls: Collection[str]) -> dict[str, str]:
        """Return the part of `last_redirects` that these URLs lead through."""
        redirects: dict[str, str] = {}
        while urls:
            found = {
                page["_id"].partition(" ")[2]: page["moved_to"]
                for ids in owned_among(crawler, urls)
                for page in self._pages.find({"_id": ids, "moved_to": {"$ne": None}}, ["moved_to"])
            }
            redirects |= found
            urls = set(found.values()) - redirects.keys()
        return redirects

    @reports_outages
    def remove(self, execution: Execution, pages: Sequence[Missed]) -> None:
        crawler, now = execution.crawler.id, datetime.now(UTC)
        unset, change = dict.fromkeys(_OF_THE_BODY, ""), (execution.serial, Outcome.REMOVED, None)
        self._update(
            (which, with_processing_mark(crawler, {"$set": fields, "$unset": unset}, now, change))
            for which, fields in _revisions(execution, pages)
        )

    @reports_outages
    def hold(self, execution: Execution, pages: Sequence[Missed]) -> None:
        self._update(
            (which, {"$set": fields, "$addToSet": {"held_in": execution.number}})
            for which, fields in _revisions(execution, pages)
        )

    def _update(self, changes: Iterator[tuple[Document, Document]]) -> None:
        if updates := [UpdateOne(*change) for change in changes]:
            self._pages.bulk_write(updates, ordered=False)


def _decode_missed(page: Document) -> Missed:
    trap_state, alt = decode_trail(page["trail"])
    return Missed(
        decode_row(page["row"]),
        page["version"],
        trap_state,
        tuple(page.get("held_in", ())),
        is_image(page["content"]["content_type"]),
        alt=alt,
        is_spare=page["content"].get("worth") in SPARE,
    )


def _stored(execution: Execution) -> Document:
    return owned_by(execution.crawler.id) | _STORED


def _revisions(
    execution: Execution, pages: Sequence[Missed]
) -> Iterator[tuple[Document, Document]]:
    """Yield a filter and the new fields for each page.

    The filter does not match a page that has been written since it was read.
    """
    first = version_of(execution.serial, second_visit=False)
    for page in pages:
        which = {"_id": owned_id(execution.crawler.id, page.row.url), "version": page.version}
        yield which | _STORED, {"row": page.row.as_dict(), "version": max(page.version, first)}
