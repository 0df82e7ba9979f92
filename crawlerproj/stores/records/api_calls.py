"""Counts API calls for all server processes, by MongoDB's clock."""

from pymongo import ReturnDocument, WriteConcern

from crawlerproj.stores.records.database import Database, reports_outages

_MINUTE_MS = 60_000


class ApiCalls:
    def __init__(self, database: Database) -> None:
        # These writes skip the journal, because losing a count in a crash does no harm.
        self._calls = database.calls.with_options(write_concern=WriteConcern(w=1, j=False))

    @reports_outages
    def count(self, account: str, calls: int = 1) -> tuple[int, float]:
        """Count some calls.

        Return the calls in the current window, and the seconds left in it. A window lasts one
        minute from its first call.
        """
        goes_on = {"$gt": ["$until", "$$NOW"]}
        fields = {
            "calls": {"$cond": [goes_on, {"$add": ["$calls", calls]}, calls]},
            "until": {"$cond": [goes_on, "$until", {"$add": ["$$NOW", _MINUTE_MS]}]},
            "at": "$$NOW",
        }
        minute = self._calls.find_one_and_update(
            {"_id": account}, [{"$set": fields}], upsert=True, return_document=ReturnDocument.AFTER
        )
        assert minute is not None
        return minute["calls"], (minute["until"] - minute["at"]).total_seconds()
