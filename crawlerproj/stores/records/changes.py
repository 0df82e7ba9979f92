"""Each crawler's feed of changes, which is also its webhook's outbox."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import blake2b

from crawlerproj.core.model.change import Change
from crawlerproj.stores.records.database import Database, Document, paged, reports_outages
from crawlerproj.stores.records.page_documents import as_document


class Changes:
    def __init__(self, database: Database) -> None:
        self._changes = database.changes

    @reports_outages
    def append(self, crawler: str, changes: Sequence[Change], *, to_deliver: bool) -> None:
        """Append the changes that are not in the feed yet.

        Ids are unique and written in order, so one of two concurrent writers fails, and no entry
        ever appears behind a reader's cursor.
        """
        fresh = {_key(crawler, change): change for change in changes}
        for key in self._changes.distinct("_id", {"_id": {"$in": list(fresh)}}) if fresh else ():
            del fresh[key]
        if fresh:
            outbox = {"undelivered_for": crawler} if to_deliver else {}
            self._changes.insert_many(
                {"_id": key, "crawler": crawler, **as_document(change), "id": number, **outbox}
                for number, (key, change) in enumerate(fresh.items(), self._last(crawler) + 1)
            )

    def after(
        self, crawler: str, after: int, *, urls: Sequence[str] = (), most: int = 0
    ) -> Iterator[Change]:
        query = {
            "crawler": crawler,
            "id": {"$gt": after},
            "url": {"$in": urls} if urls else {"$ne": None},
        }
        return map(_decode, paged(self._changes, query, by="id", most=most))

    @reports_outages
    def crawlers_to_deliver_for(self) -> list[str]:
        return self._changes.distinct("undelivered_for", {"undelivered_for": {"$gt": ""}})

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


def _key(crawler: str, change: Change) -> bytes:
    name = f"{crawler} {change.execution} {change.url} {change.outcome} {change.hash}"
    return blake2b(name.encode(), digest_size=16).digest()


def _decode(document: Document) -> Change:
    return Change(**{name: document[name] for name in Change.__slots__})
