"""Numbers each crawler's texts, and knows afterwards which numbers this database has issued.

Each batch's numbers start at the clock, so a restored database never issues those that it lost. A
search index whose position is none of its numbers therefore has texts that the records lack.
"""

from datetime import UTC, datetime, timedelta

from pymongo import ReturnDocument

from crawlerproj.stores.records.database import (
    Database,
    clock_number,
    owned_by,
    owned_id,
    reports_outages,
)

_KEPT = timedelta(days=30)  # An index that is further behind is built again.
_FIRST_BY_THE_CLOCK = 10**15  # Earlier releases counted up from 1.


class TextNumbers:
    def __init__(self, database: Database) -> None:
        self._claims, self._ranges = database.processing, database.text_ranges
        self._texts = database.texts

    @reports_outages
    def issue(self, crawler: str, holder: str, count: int, **state: object) -> int | None:
        """Return the last of `count` new numbers, or None if the processor's claim is lost."""
        fields = {
            "counted_to": {"$ifNull": ["$counted_to", "$seq", 0]},
            "seq": {"$add": [{"$max": ["$seq", clock_number()]}, count]},
            "pages_read": {"$add": [{"$ifNull": ["$pages_read", 0]}, count]},
            **{name: {"$literal": value} for name, value in state.items()},
        }
        claim = self._claims.find_one_and_update(
            {"_id": crawler, "holder": holder},
            [{"$set": fields}],
            return_document=ReturnDocument.AFTER,
        )
        if claim is None:
            return None
        last = int(claim["seq"])
        self._ranges.insert_one({"_id": _id_of(crawler, last), "first": last - count + 1})
        return last

    @reports_outages
    def has_issued(self, crawler: str, seq: int) -> bool:
        if self._texts.find_one({"crawler": crawler, "seq": seq}, []):
            return True
        if seq < _FIRST_BY_THE_CLOCK:
            claim = self._claims.find_one({"_id": crawler}, ["counted_to", "seq"]) or {}
            return bool(seq <= claim.get("counted_to" if "counted_to" in claim else "seq", 0))
        ids = owned_by(crawler)["_id"] | {"$gte": _id_of(crawler, seq)}
        found = self._ranges.find_one({"_id": ids}, sort=[("_id", 1)])
        return bool(found and found["first"] <= seq)

    def may_have_forgotten(self, seq: int) -> bool:
        return _FIRST_BY_THE_CLOCK <= seq < _oldest_kept()

    @reports_outages
    def expire(self, crawler: str) -> None:
        ids = owned_by(crawler)["_id"] | {"$lt": _id_of(crawler, _oldest_kept())}
        self._ranges.delete_many({"_id": ids})

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._ranges.delete_many(owned_by(crawler))


def _id_of(crawler: str, seq: int) -> str:
    return owned_id(crawler, f"{seq:019}")


def _oldest_kept() -> int:
    return clock_number(datetime.now(UTC) - _KEPT)
