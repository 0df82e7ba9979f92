"""Converts pages to and from their MongoDB documents."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from pymongo import UpdateOne

from crawlerproj.core.extract.media_types import is_image
from crawlerproj.core.model.outcome import USABLE, Outcome
from crawlerproj.core.model.page import (
    BodyLocation,
    CacheValidators,
    Content,
    Page,
    RequestRow,
    Suspicion,
    TaskRow,
    Version,
)
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.stores.records.database import (
    Document,
    owned_id,
)
from crawlerproj.stores.trail_field import decode_trail, encode_trail

WITHOUT_LINKS = dict.fromkeys(
    ("content.links", "content.images", "passing_links", "withheld_links", "action_links"), False
)
# Stored keys never change, so these map the fields of Content whose names differ from them.
_CONTENT_KEYS = {"template_hash": "likeness", "safe_to_parse": "affordable"}
_CONTENT_FIELDS = {key: name for name, key in _CONTENT_KEYS.items()}
_MOST_PENDING_CHANGES = 1000
_STORED_ANEW = (Outcome.NEW, Outcome.CHANGED)


def new_document(crawler: str, page: Page) -> Document:
    row = page.row
    document = {
        "_id": owned_id(crawler, row.url),
        "first_seen_at": row.at,
        **_fields(crawler, page),
    }
    if row.outcome in _STORED_ANEW:
        change = (page.serial, row.outcome, row.hash, row.at)
        document |= {"unprocessed_for": crawler, "unprocessed_since": row.at}
        document |= {"marks": 1, "changes": [change]}
    return document


def update_of(crawler: str, page: Page) -> UpdateOne:
    row = page.row
    update: Document = {"$set": _fields(crawler, page), "$setOnInsert": {"first_seen_at": row.at}}
    if row.outcome in _STORED_ANEW:
        update = with_processing_mark(crawler, update, row.at, (page.serial, row.outcome, row.hash))
    elif page.content_differs and page.content and is_image(page.content.content_type):
        # The image's alt text has changed, so it has to be indexed again.
        update = with_processing_mark(crawler, update, row.at)
    # A stored page of this version or later does not match, so the upsert fails on its duplicate
    # id.
    which = {"_id": owned_id(crawler, row.url), "version": {"$lt": page.version}}
    return UpdateOne(which, update, upsert=True)


def with_processing_mark(
    crawler: str, update: Document, at: datetime, change: tuple[int, str, str | None] | None = None
) -> Document:
    """Return `update`, extended to put the page into the processor's queue."""
    update = update | {
        "$set": update.get("$set", {}) | {"unprocessed_for": crawler},
        "$min": {"unprocessed_since": at},
        "$inc": {"marks": 1},
    }
    if change:
        update["$push"] = {"changes": {"$each": [(*change, at)], "$slice": -_MOST_PENDING_CHANGES}}
    return update


def _fields(crawler: str, page: Page) -> Document:
    fields: Document = {
        "version": page.version,
        "row": page.row.as_dict(),
        "redirect": page.redirect and _encode_redirect(page.redirect),
        "passing_links": page.passing_links,
        "withheld_links": page.withheld_links,
        "action_links": page.action_links,
        "suspicion": page.suspicion,
        "trail": encode_trail(page.trap_state, page.alt),
    }
    if page.row.outcome not in (Outcome.FAILED, Outcome.SKIPPED):
        fields["moved_to"] = page.row.redirects_to
    # Only a usable fetch updates these fields, so a failure never erases the stored body or its
    # metadata.
    if page.row.outcome in USABLE:
        fields |= {"answer": as_document(page.validators), "fetched_at": page.row.at}
    if page.history:
        due_at = datetime.fromtimestamp(page.history["due_at"], UTC)
        fields |= {"history": page.history, "revisit_for": crawler, "revisit_at": due_at}
    if page.content_differs:
        fields["content"] = _encode_content(page.content)
    if page.row.outcome in _STORED_ANEW:
        fields |= {
            "content": _encode_content(page.content),
            "body": as_document(page.body),
            "changed_at": page.row.at,
            "earlier": page.earlier and asdict(page.earlier),
        }
    return fields


def decode_page(document: Document) -> Page:
    serial, second_visit = divmod(document["version"], 2)
    redirect, content = document["redirect"], document.get("content")
    validators, body, earlier = (
        document.get("answer"),
        document.get("body"),
        document.get("earlier"),
    )
    trap_state, alt = decode_trail(document["trail"])
    return Page(
        serial,
        decode_row(document["row"]),
        bool(second_visit),
        redirect and _decode_redirect(redirect, trap_state, alt),
        document.get("passing_links", []),
        content
        and Content(**{_CONTENT_FIELDS.get(key, key): value for key, value in content.items()}),
        validators and CacheValidators(**validators),
        body and BodyLocation(**body),
        document.get("withheld_links", []),
        trap_state,
        alt=alt,
        action_links=document.get("action_links"),
        suspicion=(suspicion := document.get("suspicion")) and Suspicion(*suspicion),
        history=document.get("history"),
        earlier=earlier and Version(**earlier | {"body": BodyLocation(**earlier["body"])}),
    )


def _encode_content(content: Content | None) -> Document:
    return {_CONTENT_KEYS.get(name, name): getattr(content, name) for name in Content.__slots__}


def _encode_redirect(task: Task) -> Document:
    """Leave out the trap state and the alt text, which are those of the page that redirects."""
    document = as_document(task) | {"trail": ""}
    del document["trap_state"], document["alt"]
    if not task.not_before:
        del document["not_before"]
    return document


def _decode_redirect(document: Document, trap_state: str, alt: str | None) -> Task:
    fields: Document = {
        **document,
        "chain": tuple(document["chain"]),
        "kind": Kind(document["kind"]),
    }
    del fields["trail"]
    return Task(**fields, trap_state=trap_state, alt=alt)


def as_document(record: Any) -> Document:
    """Return the fields of a slotted dataclass, without the deep copy that `asdict` makes."""
    return {name: getattr(record, name) for name in record.__slots__}


def decode_row(document: Document) -> TaskRow:
    kind = RequestRow if "key" in document else TaskRow
    fields = {name: document[name] for name in kind.__match_args__}
    fields["outcome"] = Outcome(fields["outcome"])
    return kind(**fields)
