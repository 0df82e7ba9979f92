"""Counts API calls for all server processes, by MongoDB's clock."""

from pymongo import ReturnDocument, WriteConcern

from crawlerproj.stores.records.database import Database, reports_outages


class ApiCalls:
    def __init__(self, database: Database) -> None:
        # These writes skip the journal, because losing a count in a crash does no harm.
        self._calls = database.calls.with_options(write_concern=WriteConcern(w=1, j=False))

    @reports_outages
    def count(self, account: str, calls: int = 1, *, window_s: int = 60) -> tuple[int, float]:
        """Count some calls.

        Return the calls in the current window, and the seconds left in it. A window starts with
        its first call.
        """
        goes_on = {"$gt": ["$until", "$$NOW"]}
        fields = {
            "calls": {"$cond": [goes_on, {"$add": ["$calls", calls]}, calls]},
            "until": {"$cond": [goes_on, "$until", {"$add": ["$$NOW", 1000 * window_s]}]},
            "at": "$$NOW",
        }
        window = self._calls.find_one_and_update(
            {"_id": account}, [{"$set": fields}], upsert=True, return_document=ReturnDocument.AFTER
        )
        assert window is not None
        return window["calls"], (window["until"] - window["at"]).total_seconds()
