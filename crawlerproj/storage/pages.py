"""Each crawler's latest state of each URL. The writes fence themselves by version."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pymongo import UpdateOne
from pymongo.errors import BulkWriteError

from crawlerproj.model.outcome import USABLE, Outcome
from crawlerproj.model.page import Answer, BodyLocation, Content, Page, TaskRow, Version
from crawlerproj.model.task import Task
from crawlerproj.storage.database import (
    Database,
    Document,
    duplicates_in,
    insert_once,
    owned_by,
    owned_id,
    reports_outages,
)

CrawlerUrl = tuple[str, str]


class Pages:
    def __init__(self, database: Database) -> None:
        self._pages = database.pages

    @reports_outages
    def find(self, wanted: Sequence[CrawlerUrl]) -> dict[CrawlerUrl, Page]:
        """The pages that exist among these (crawler id, URL) pairs."""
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
        taken = insert_once(self._pages, [_new_document(*pages[index]) for index in fresh])
        rest = [index for index, new in enumerate(likely_new) if not new]
        rest += [fresh[position] for position in taken]
        try:
            if rest:
                self._pages.bulk_write([_update(*pages[index]) for index in rest], ordered=False)
        except BulkWriteError as error:
            return [rest[position] for position in duplicates_in(error)]
        return []

    @reports_outages
    def packs_in_use(self, crawler: str) -> set[str]:
        fields = ("body.pack", "earlier.body.pack")
        return {pack for field in fields for pack in self._pages.distinct(field, owned_by(crawler))}

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._pages.delete_many(owned_by(crawler))


def _new_document(crawler: str, page: Page) -> Document:
    url = page.row.url
    return {"_id": owned_id(crawler, url), "first_seen_at": page.row.at, **_fields(page)}


def _update(crawler: str, page: Page) -> UpdateOne:
    # A page at this version or later does not match, and its id then refuses the upsert.
    return UpdateOne(
        {"_id": owned_id(crawler, page.row.url), "version": {"$lt": page.version}},
        {"$set": _fields(page), "$setOnInsert": {"first_seen_at": page.row.at}},
        upsert=True,
    )


def _fields(page: Page) -> Document:
    fields: Document = {
        "version": page.version,
        "row": page.row.as_dict(),
        "redirect": page.redirect and as_document(page.redirect),
        "passing_links": page.passing_links,
        "withheld_links": page.withheld_links,
        "trail": page.trail,
    }
    if page.row.outcome not in (Outcome.FAILED, Outcome.SKIPPED):
        fields["moved_to"] = page.row.redirects_to
    # Whatever else happens to a URL, its stored body and the facts about it stay.
    if page.row.outcome in USABLE:
        fields |= {"answer": as_document(page.answer), "fetched_at": page.row.at}
    if page.row.outcome in (Outcome.NEW, Outcome.CHANGED):
        fields |= {
            "content": as_document(page.content),
            "body": as_document(page.body),
            "changed_at": page.row.at,
            "unprocessed": page.version,
            "earlier": page.earlier and asdict(page.earlier),
        }
    return fields


def decode_page(document: Document) -> Page:
    number, second_visit = divmod(document["version"], 2)
    redirect, content = document["redirect"], document.get("content")
    answer, body, earlier = document.get("answer"), document.get("body"), document.get("earlier")
    return Page(
        number,
        decode_row(document["row"]),
        bool(second_visit),
        redirect and Task(**redirect | {"chain": tuple(redirect["chain"])}),
        document["passing_links"],
        content and Content(**content),
        answer and Answer(**answer),
        body and BodyLocation(**body),
        document["withheld_links"],
        document["trail"],
        earlier and Version(**earlier | {"body": BodyLocation(**earlier["body"])}),
    )


def as_document(record: Any) -> Document:
    """The fields of a slotted dataclass, without the deep copy that `asdict` makes."""
    return {name: getattr(record, name) for name in record.__slots__}


def decode_row(document: Document) -> TaskRow:
    fields = {name: document[name] for name in TaskRow.__slots__}
    fields["outcome"] = Outcome(fields["outcome"])
    return TaskRow(**fields)
