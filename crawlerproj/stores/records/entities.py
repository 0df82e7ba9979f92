"""Entities, as one *occurrence* for each page that describes one."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pymongo import DeleteMany, ReplaceOne

from crawlerproj.core.model.entity import Entity
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_among,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)


class Occurrence(NamedTuple):
    entity: Entity
    stale: bool = False  # True if the entity's connector no longer finds anything on this page.


class Entities:
    def __init__(self, database: Database) -> None:
        self._entities = database.entities

    @reports_outages
    def on_pages(self, crawler: str, urls: Collection[str]) -> dict[str, list[Occurrence]]:
        found: defaultdict[str, list[Occurrence]] = defaultdict(list)
        for pages in owned_among(crawler, urls):
            for document in self._entities.find({"page": pages}).sort("_id"):
                found[document["url"]].append(Occurrence(_decode(document), document["stale"]))
        return found

    @reports_outages
    def replace(
        self, crawler: str, before: Sequence[Occurrence], after: Sequence[Occurrence]
    ) -> None:
        old, new = ({d["_id"]: d for d in _encode(crawler, each)} for each in (before, after))
        changes: list[ReplaceOne[Document] | DeleteMany] = [
            ReplaceOne({"_id": key}, document, upsert=True)
            for key, document in new.items()
            if old.get(key) != document
        ]
        gone = list(old.keys() - new.keys())
        changes += [
            DeleteMany({"_id": {"$in": gone[n : n + 500]}}) for n in range(0, len(gone), 500)
        ]
        if changes:
            self._entities.bulk_write(changes, ordered=False)

    def of_crawler(
        self, crawler: str, *, type: str | None = None, after: str = ""
    ) -> Iterator[list[Entity]]:
        """Yield the list of occurrences of each entity, in the order of the entity ids."""
        query: Document = owned_by(crawler) | (
            {"type": re.compile(f"^{re.escape(type)}$", re.I)} if type else {}
        )
        if after:
            query["_id"]["$gte"] = owned_id(crawler, f"{after}!")
        occurrences = map(_decode, paged(self._entities, query))
        return (list(group) for _, group in groupby(occurrences, key=lambda entity: entity.id))

    @reports_outages
    def types(self, crawler: str) -> dict[str, int]:
        """Count the entities of each type.

        An entity counts once, however many pages describe it.
        """
        entity = {"$arrayElemAt": [{"$split": ["$_id", " "]}, 1]}
        steps: list[Document] = [
            {"$match": owned_by(crawler)},
            {"$group": {"_id": entity, "type": {"$first": "$type"}}},
            {"$group": {"_id": "$type", "count": {"$sum": 1}}},
            {"$sort": {"count": -1, "_id": 1}},
        ]
        return {group["_id"]: group["count"] for group in self._entities.aggregate(steps)}

    @reports_outages
    def count(self, crawler: str, source: str, *, stale: bool) -> int:
        return self._entities.count_documents(_from(crawler, source, stale))

    @reports_outages
    def pages_of(self, crawler: str, source: str, *, stale: bool) -> list[str]:
        found = self._entities.find(_from(crawler, source, stale), ["url"])
        return list({document["url"] for document in found})

    @reports_outages
    def delete_stale(self, crawler: str, source: str, urls: Sequence[str]) -> None:
        for pages in owned_among(crawler, urls):
            self._entities.delete_many({"page": pages, "source": source, "stale": True})

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._entities.delete_many(owned_by(crawler))


def _from(crawler: str, source: str, stale: bool) -> Document:
    return owned_by(crawler) | {"source": source, "stale": stale}


def _encode(crawler: str, occurrences: Sequence[Occurrence]) -> Iterator[Document]:
    for entity, stale in occurrences:
        yield {
            "_id": owned_id(crawler, f"{entity.id} {entity.url}"),
            "page": owned_id(crawler, entity.url),
            "url": entity.url,
            "type": entity.type,
            "source": entity.source,
            "stale": stale,
            # These are stored as JSON text, since a site chooses the keys and the nesting depth.
            "json": json.dumps([entity.fields, entity.references], ensure_ascii=False),
        }


def _decode(document: Document) -> Entity:
    fields, references = json.loads(document["json"])
    entity_id = document["_id"].split(" ")[1]
    return Entity(
        entity_id, document["type"], document["url"], fields, references, document["source"]
    )
