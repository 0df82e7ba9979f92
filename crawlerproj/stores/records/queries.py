"""Counts what visitors searched for, by crawler and day. It keeps nothing about the visitors."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from pymongo import UpdateOne, WriteConcern

from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_by,
    owned_id,
    reports_outages,
)

MOST_A_DAY = 5000


@dataclass(slots=True)
class Searches:
    count: int = 0
    without_hits: int = 0
    found_nothing: bool = False  # This is about the latest of them.


class Queries:
    def __init__(self, database: Database) -> None:
        # These writes skip the journal, because losing a count in a crash does no harm.
        self._queries = database.queries.with_options(write_concern=WriteConcern(w=1, j=False))

    @reports_outages
    def add(self, crawler: str, day: date, asked: Mapping[str, Searches], keep_days: int) -> None:
        """Add to a day's counts. Once it has MOST_A_DAY queries, only those are counted on."""
        of_the_day = owned_id(crawler, day.isoformat())
        ids = {query: owned_id(of_the_day, query) for query in asked}
        known = set(self._queries.distinct("_id", {"_id": {"$in": list(ids.values())}}))
        room = MOST_A_DAY - self._queries.count_documents(owned_by(of_the_day))
        expires_at = datetime.combine(day + timedelta(keep_days), time(), UTC)
        updates = []
        for query, searches in sorted(asked.items(), key=lambda each: -each[1].count):
            if ids[query] in known or (room := room - 1) >= 0:
                change = {
                    "$inc": {"searches": searches.count, "without_hits": searches.without_hits},
                    "$set": {"found_nothing": searches.found_nothing, "expires_at": expires_at},
                    "$setOnInsert": {"query": query, "day": day.isoformat()},
                }
                updates.append(UpdateOne({"_id": ids[query]}, change, upsert=True))
        if updates:
            self._queries.bulk_write(updates, ordered=False)
        # The setting may have been lowered since the older days got their times of expiry.
        first_kept = owned_id(crawler, (day - timedelta(keep_days - 1)).isoformat())
        self._queries.delete_many({"_id": owned_by(crawler)["_id"] | {"$lt": first_kept}})

    @reports_outages
    def most_frequent(
        self, crawler: str, since: date, most: int, *, found_nothing: bool
    ) -> list[Document]:
        ids = owned_by(crawler)["_id"] | {"$gte": owned_id(crawler, since.isoformat())}
        sums = {name: {"$sum": f"${name}"} for name in ("searches", "without_hits")}
        latest = {"found_nothing": {"$last": "$found_nothing"}, "last_day": {"$last": "$day"}}
        found = self._queries.aggregate(
            [
                {"$match": {"_id": ids}},
                {"$sort": {"_id": 1}},
                {"$group": {"_id": "$query", **sums, **latest}},
                {"$match": {"found_nothing": True} if found_nothing else {}},
                {"$sort": {"searches": -1, "_id": 1}},
                {"$limit": most},
            ],
        )
        return [{"query": row.pop("_id"), **row} for row in found]

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._queries.delete_many(owned_by(crawler))
