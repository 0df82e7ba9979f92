"""Ends the references to old versions of pages, and moves those to bodies that are still needed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from functools import reduce
from itertools import islice
from operator import getitem

from pymongo import UpdateOne
from pymongo.collection import Collection as MongoCollection

from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)


class OldVersions:
    """`executions` are always the ids of those of the crawler's executions that have rows."""

    def __init__(self, database: Database) -> None:
        self._pages, self._rows, self._bodies = database.pages, database.rows, database.bodies

    @reports_outages
    def expire(self, crawler: str, executions: Collection[str], before: datetime) -> None:
        replaced = {"earlier": {"$ne": None}, "changed_at": {"$lt": before}}
        expired = {"earlier": None, "earlier_expired_for": "$changed_at"}
        self._pages.update_many(owned_by(crawler) | replaced, [{"$set": expired}])
        for execution in executions:
            old = {"body": {"$ne": None}, "at": {"$lt": before}}
            self._rows.update_many(owned_by(execution) | old, {"$set": {"body": None}})

    @reports_outages
    def earlier_has_expired(self, crawler: str, url: str) -> bool:
        fields = ["earlier_expired_for", "changed_at"]
        page = self._pages.find_one({"_id": owned_id(crawler, url)}, fields) or {}
        return bool(page.get("earlier_expired_for", False) == page.get("changed_at"))

    def needed(self, crawler: str, executions: Collection[str]) -> dict[str, set[BodyLocation]]:
        """Return the bodies that a page or a row refers to, by pack."""
        needed = defaultdict(set)
        for collection, owner, path in self._references(crawler, executions):
            for _, location in _locations(collection, owner, path, {"$exists": True}):
                needed[location.pack].add(location)
        return needed

    @reports_outages
    def move(
        self, crawler: str, executions: Collection[str], moves: Mapping[BodyLocation, BodyLocation]
    ) -> None:
        """Point each record at the copy of its body, unless it has changed meanwhile."""
        packs = {"$in": list({location.pack for location in moves})}
        # The index is first, so that no new page is given the old place.
        indexed = (self._bodies, crawler, "")
        for collection, owner, path in (indexed, *self._references(crawler, executions)):
            updates = (
                UpdateOne({"_id": _id} | _fields(path, old), {"$set": _fields(path, moves[old])})
                for _id, old in _locations(collection, owner, path, packs)
                if old in moves
            )
            while batch := list(islice(updates, 1000)):
                collection.bulk_write(batch, ordered=False)

    def _references(
        self, crawler: str, executions: Collection[str]
    ) -> list[tuple[MongoCollection[Document], str, str]]:
        of_rows = [(self._rows, execution, "body.") for execution in executions]
        return [(self._pages, crawler, "body."), (self._pages, crawler, "earlier.body."), *of_rows]


def _locations(
    collection: MongoCollection[Document], owner: str, path: str, pack: Document
) -> Iterator[tuple[str, BodyLocation]]:
    fields = [path + name for name in BodyLocation.__slots__]
    for document in paged(collection, owned_by(owner) | {f"{path}pack": pack}, fields=fields):
        place = reduce(getitem, path.split(".")[:-1], document)
        yield document["_id"], BodyLocation(place["pack"], place["offset"], place["length"])


def _fields(path: str, location: BodyLocation) -> Document:
    return {path + name: getattr(location, name) for name in BodyLocation.__slots__}
