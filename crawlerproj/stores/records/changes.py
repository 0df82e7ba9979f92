"""Each crawler's feed of changes, which is also its webhook's outbox."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import blake2b

from pymongo import IndexModel

from crawlerproj.core.model.change import OF_AN_ENTITY, Change
from crawlerproj.stores.records.database import (
    Database,
    Document,
    clock_number,
    marked_for,
    paged,
    reports_outages,
)
from crawlerproj.stores.records.page_documents import as_document

_SKIPPED = {"_id": "skipped_change_ids"}


class Changes:
    def __init__(self, database: Database) -> None:
        self._changes, self._meta = database.changes, database.meta

    @reports_outages
    def append(
        self, crawler: str, changes: Sequence[Change], *, to_deliver: bool, key: str = ""
    ) -> None:
        """Append the changes that are not in the feed yet.

        Ids are unique and written in order, so one of two concurrent writers fails, and no entry
        ever appears behind a reader's cursor. Changes of entities are told apart by `key`.
        """
        fresh = {_id_of(crawler, change, key): change for change in changes}
        for known in self._changes.distinct("_id", {"_id": {"$in": list(fresh)}}) if fresh else ():
            del fresh[known]
        if fresh:
            outbox = {"undelivered_for": crawler} if to_deliver else {}
            last = max(self._last(crawler), (self._meta.find_one(_SKIPPED) or {}).get("up_to", 0))
            self._changes.insert_many(
                {"_id": _id, "crawler": crawler, **_encode(change), "id": number, **outbox}
                for number, (_id, change) in enumerate(fresh.items(), last + 1)
            )

    @reports_outages
    def skip_lost_ids(self) -> None:
        """After a restore, go on above every id that a reader may have as its cursor."""
        self._meta.update_one(_SKIPPED, {"$max": {"up_to": clock_number()}}, upsert=True)

    def after(
        self,
        crawler: str,
        after: int,
        *,
        urls: Sequence[str] = (),
        entities: bool | str = False,
        most: int = 0,
    ) -> Iterator[Change]:
        """Yield the changes of pages, or with `entities` those of all entities or of that one."""
        query = _matching(crawler, urls, entities) | {"id": {"$gt": after}}
        return map(_decode, paged(self._changes, query, by="id", most=most))

    @reports_outages
    def before(
        self, crawler: str, before: int, *, urls: Sequence[str], entities: bool | str, most: int
    ) -> list[Change]:
        """Return the changes that `after` would, but newest first."""
        query = _matching(crawler, urls, entities) | {"id": {"$lt": before}}
        return list(map(_decode, self._changes.find(query).sort("id", -1).limit(most)))

    @reports_outages
    def index_each_kind(self) -> None:
        """Add the indexes that list pages or entities without passing over the other kind.

        Only a large feed needs them, and adding them to one takes too long to do on opening it.
        """
        of_entities = {"partialFilterExpression": {"entity": {"$exists": True}}}
        self._changes.create_indexes(
            [
                IndexModel(["crawler", "type", "id"]),
                IndexModel(["crawler", "id"], name="entities_in_order", **of_entities),
            ]
        )

    @reports_outages
    def count_entities(self, crawler: str, executions: Sequence[str]) -> dict[str, int]:
        """Count these executions' changes of entities, by outcome."""
        query = _matching(crawler, (), True) | {"execution": {"$in": executions}}
        count = {"_id": "$outcome", "count": {"$sum": 1}}
        groups = self._changes.aggregate([{"$match": query}, {"$group": count}])
        return {group["_id"]: group["count"] for group in groups}

    @reports_outages
    def crawlers_to_deliver_for(self) -> list[str]:
        return marked_for(self._changes, "undelivered_for")

    @reports_outages
    def undelivered(self, crawler: str, most: int) -> list[Change]:
        found = self._changes.find({"undelivered_for": crawler}).sort("id").limit(most)
        return list(map(_decode, found))

    @reports_outages
    def delivered(self, crawler: str, up_to: int) -> None:
        query = {"undelivered_for": crawler, "id": {"$lte": up_to}}
        self._changes.update_many(query, {"$unset": {"undelivered_for": ""}})

    @reports_outages
    def expire(self, crawler: str, before: datetime) -> None:
        """Delete the entries older than `before`.

        The last entry is kept, because the next id follows from it.
        """
        query = {"crawler": crawler, "at": {"$gte": before}}
        young = self._changes.find_one(query, ["id"], sort=[("id", 1)])
        first_kept = young["id"] if young else self._last(crawler)
        self._changes.delete_many({"crawler": crawler, "id": {"$lt": first_kept}})

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._changes.delete_many({"crawler": crawler})

    def _last(self, crawler: str) -> int:
        last = self._changes.find_one({"crawler": crawler}, ["id"], sort=[("id", -1)])
        return int(last["id"]) if last else 0


def _matching(crawler: str, urls: Sequence[str], entities: bool | str) -> Document:
    kind: Document = {"type": None}  # Only an entity has a type.
    if entities:
        kind = {"entity": {"$exists": True} if entities is True else entities}
    return {
        "crawler": crawler,
        "url": {"$in": urls} if urls else {"$ne": None},
    } | kind


def _id_of(crawler: str, change: Change, key: str) -> bytes:
    name = f"{crawler} {change.execution} {change.url} {change.outcome} {change.hash}"
    name = f"{crawler} {change.entity} {key}" if change.entity else name
    return blake2b(name.encode(), digest_size=16).digest()


def _encode(change: Change) -> Document:
    document = as_document(change) | {"fields": json.dumps(change.fields, ensure_ascii=False)}
    return {k: v for k, v in document.items() if change.entity or k not in OF_AN_ENTITY}


def _decode(document: Document) -> Change:
    given = {name: document[name] for name in Change.__slots__ if name in document}
    return Change(**given | {"fields": json.loads(document.get("fields", "null"))})
