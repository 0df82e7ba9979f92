"""Entities, as one *occurrence* for each page that describes one.

A changed occurrence keeps its earlier state in `was` until the feed has reported the change. A
deleted one stays for that long too, with no `json`.
"""

import json
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice

from bson.regex import Regex
from pymongo import UpdateOne

from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.occurrence import WHOLE, Cause, Loss, Occurrence, PageVersion
from crawlerproj.stores.records.database import (
    Database,
    Document,
    has_at_least,
    owned_among,
    owned_by,
    owned_id,
    paged,
    reports_outages,
    streamed,
    values_of,
)

_PRESENT: Document = {"json": {"$ne": None}}
_AT_ONCE = 500


class Entities:
    def __init__(self, database: Database) -> None:
        self._entities, self._processing = database.entities, database.processing

    @reports_outages
    def on_pages(self, crawler: str, urls: Collection[str]) -> dict[str, list[Occurrence]]:
        found: defaultdict[str, list[Occurrence]] = defaultdict(list)
        for pages in owned_among(crawler, urls):
            for document in self._entities.find({"page": pages} | _PRESENT).sort("_id"):
                found[document["url"]].append(_decode(document))
        return found

    @reports_outages
    def replace(
        self, crawler: str, before: Sequence[Occurrence], after: Sequence[Occurrence]
    ) -> None:
        old, new = ({_name(each): each for each in side} for side in (before, after))
        # A loss of format 1 has no versions, and is written again to get into the index.
        written = {
            name: _encode(crawler, each)
            for name, each in new.items()
            if each != old.get(name) or (each.losses and not each.versions)
        }
        written |= {name: {"json": None, "losing_for": None} for name in old.keys() - new.keys()}
        for ids in owned_among(crawler, written.keys() & old.keys()):
            self._entities.update_many(
                {"_id": ids, "unreported_for": None},
                [{"$set": {"was": "$json", "unreported_for": crawler}}],
            )
        mark = {"unreported_for": crawler}
        if updates := [
            UpdateOne({"_id": owned_id(crawler, name)}, {"$set": fields | mark}, name in new)
            for name, fields in written.items()
        ]:
            self._entities.bulk_write(updates, ordered=False)

    def of_crawler(
        self, crawler: str, *, type: str | None = None, after: str = ""
    ) -> Iterator[list[Occurrence]]:
        """Yield the list of occurrences of each entity, in the order of the entity ids."""
        query = _after(crawler, after) | _PRESENT
        query |= {"type": re.compile(f"^{re.escape(type)}$", re.I)} if type else {}
        return _by_entity(paged(self._entities, query))

    def with_ids(self, crawler: str, ids: Collection[str]) -> Iterator[list[Occurrence]]:
        return _by_entity(self._documents(crawler, ids, _PRESENT))

    def with_losses(self, crawler: str, *, after: str = "") -> Iterator[list[Occurrence]]:
        """Yield all the occurrences of each entity that has one with a loss."""
        query = _after(crawler, after) | {"losing_for": {"$eq": crawler, "$type": "string"}}
        ids = (key for key, _ in groupby(paged(self._entities, query, fields=[]), _entity_id))
        while some := list(islice(ids, _AT_ONCE)):
            yield from self.with_ids(crawler, some)

    @reports_outages
    def unreported(self, crawler: str, most: int = _AT_ONCE) -> list[str]:
        """Return the ids of some entities whose changes the feed does not have yet."""
        found = self._entities.find({"unreported_for": crawler}, []).sort("_id").limit(most)
        return list(dict.fromkeys(map(_entity_id, found)))

    @reports_outages
    def all_unreported(self, crawler: str, most: int) -> list[str] | None:
        """Return the ids of all of them, or None if over `most` occurrences have changed."""
        found = list(self._entities.find({"unreported_for": crawler}, []).limit(most + 1))
        return list(set(map(_entity_id, found))) if len(found) <= most else None

    @reports_outages
    def revision(self, crawler: str) -> str:
        """Return a name that changes whenever changes of entities are reported."""
        state = self._processing.find_one({"_id": crawler}, ["entity_revision"]) or {}
        return str(state.get("entity_revision", ""))

    @reports_outages
    def has_at_least(self, crawler: str, count: int) -> bool:
        return has_at_least(self._entities, crawler, count)

    def before_and_after(
        self, crawler: str, ids: Collection[str]
    ) -> Iterator[tuple[list[Occurrence], list[Occurrence]]]:
        """Yield each entity's occurrences as the feed last reported them, and as they are."""
        for _, group in groupby(self._documents(crawler, ids, {}), _entity_id):
            now = list(group)
            then = [d | {"json": d.get("was")} if "unreported_for" in d else d for d in now]
            yield [_decode(d) for d in then if d["json"]], [_decode(d) for d in now if d["json"]]

    @reports_outages
    def mark_reported(self, crawler: str, ids: Collection[str]) -> None:
        revised = {"$set": {"entity_revision": secrets.token_hex(6)}}
        self._processing.update_one({"_id": crawler}, revised)
        query = _of_entities(crawler, ids) | {"unreported_for": {"$exists": True}}
        self._entities.delete_many(query | {"json": None}, hint="_id_")
        unset = {"$unset": {"unreported_for": "", "was": ""}}
        self._entities.update_many(query, unset, hint="_id_")

    @reports_outages
    def types(self, crawler: str) -> dict[str, int]:
        """Count the entities of each type.

        An entity counts once, however many pages describe it.
        """
        entity = {"$arrayElemAt": [{"$split": ["$_id", " "]}, 1]}
        steps: list[Document] = [
            {"$match": owned_by(crawler) | _PRESENT},
            {"$group": {"_id": entity, "type": {"$first": "$type"}}},
            {"$group": {"_id": "$type", "count": {"$sum": 1}}},
            {"$sort": {"count": -1, "_id": 1}},
        ]
        return {group["_id"]: group["count"] for group in self._entities.aggregate(steps)}

    @reports_outages
    def count(self, crawler: str, source: str, *, stale: bool) -> int:
        """Count a connector's occurrences that it still finds, or else those that it does not."""
        query = owned_by(crawler) | _PRESENT | {"source": source, "stale": stale}
        return self._entities.count_documents(query)

    @reports_outages
    def pages_of(self, crawler: str, source: str) -> set[str]:
        """Return the pages on which a connector still finds something."""
        query = owned_by(crawler) | _PRESENT | {"source": source, "stale": False}
        return values_of(self._entities, "url", query)

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._entities.delete_many(owned_by(crawler))

    def _documents(self, crawler: str, ids: Collection[str], more: Document) -> Iterator[Document]:
        return streamed(
            self._entities.find(_of_entities(crawler, ids) | more, hint="_id_").sort("_id")
        )


def _after(crawler: str, entity: str) -> Document:
    query = owned_by(crawler)
    if entity:
        query["_id"]["$gte"] = owned_id(crawler, f"{entity}!")
    return query


def _of_entities(crawler: str, ids: Collection[str]) -> Document:
    # Prefixes make one index scan. MongoDB takes seconds to plan an $or of as many ranges.
    return {"_id": {"$in": [Regex(f"^{owned_id(crawler, each)} ") for each in ids]}}


def _by_entity(documents: Iterable[Document]) -> Iterator[list[Occurrence]]:
    return (list(map(_decode, group)) for _, group in groupby(documents, _entity_id))


def _entity_id(document: Document) -> str:
    return str(document["_id"].split(" ")[1])


def _name(occurrence: Occurrence) -> str:
    return f"{occurrence.entity.id} {occurrence.entity.url}"


def _encode(crawler: str, occurrence: Occurrence) -> Document:
    entity, losses = occurrence.entity, occurrence.losses
    names: defaultdict[PageVersion, list[str]] = defaultdict(list)
    for name, version in occurrence.versions.items():
        names[version].append(name)
    parts = [entity.fields, entity.references, list(names.items()), losses]
    return {
        "page": owned_id(crawler, entity.url),
        "url": entity.url,
        "type": entity.type,
        "source": entity.source,
        "stale": WHOLE in losses,
        "losing_for": crawler if losses else None,
        # These are stored as JSON text, since a site chooses the keys and the nesting depth.
        "json": json.dumps(parts, ensure_ascii=False),
    }


def _decode(document: Document) -> Occurrence:
    fields, references, *rest = json.loads(document["json"])
    versions, losses = rest or ([], {WHOLE: (0, Cause.PAGE_CHANGED)} if document["stale"] else {})
    place = (_entity_id(document), document["type"], document["url"])
    return Occurrence(
        Entity(*place, fields, references, document["source"]),
        {name: PageVersion(*version) for version, names in versions for name in names},
        {path: Loss(*loss) for path, loss in losses.items()},
        is_new="unreported_for" in document and "was" not in document,
        has_changed="unreported_for" in document,
    )
