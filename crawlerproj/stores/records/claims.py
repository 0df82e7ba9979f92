"""Lets one process at a time do a job for a crawler, and keeps the job's state for the next."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from pymongo.collection import Collection as MongoCollection
from pymongo.errors import DuplicateKeyError

from crawlerproj.stores.records.database import Document, reports_outages


class Claims:
    def __init__(self, collection: MongoCollection[Document]) -> None:
        self._claims = collection

    @reports_outages
    def take(self, crawler: str, holder: str, seconds: float) -> Document | None:
        """Claim the job and return its previous state, or None if the claim is not free.

        A previous state that still has a `holder` was abandoned by that holder.
        """
        free = {"_id": crawler, "until": {"$lte": datetime.now(UTC)}}
        try:
            taken = {"$set": {"holder": holder, "until": _in(seconds)}}
            return self._claims.find_one_and_update(free, taken, upsert=True) or {}
        except DuplicateKeyError:
            return None

    @reports_outages
    def keep(self, crawler: str, holder: str, seconds: float, **state: object) -> bool:
        """Extend the claim and save `state`. Return whether `holder` still has the claim."""
        change = {"$set": {"until": _in(seconds), **state}}
        return self._claims.update_one({"_id": crawler, "holder": holder}, change).matched_count > 0

    @reports_outages
    def release(self, crawler: str, holder: str, *, cooldown_s: float = 0, **state: object) -> None:
        change = {"$set": {"holder": None, "until": _in(cooldown_s), **state}}
        self._claims.update_one({"_id": crawler, "holder": holder}, change)

    @reports_outages
    def state(self, crawler: str) -> Document:
        return self._claims.find_one({"_id": crawler}) or {}

    @reports_outages
    def end_cooldown(self, crawler: str) -> None:
        self._claims.update_one({"_id": crawler, "holder": None}, {"$set": {"until": _in(0)}})

    @reports_outages
    def flagged(self, flag: str) -> list[str]:
        return self._claims.distinct("_id", {flag: True})

    @reports_outages
    def below(self, name: str, number: int) -> list[str]:
        """Return the crawlers whose state has a lower number under `name`, or none."""
        return self._claims.distinct("_id", {name: {"$not": {"$gte": number}}})

    @reports_outages
    def lacking(self, name: str, value: str) -> list[str]:
        """Return the crawlers whose state has no such value in its list `name`."""
        return self._claims.distinct("_id", {name: {"$ne": value}})

    @reports_outages
    def note_while(self, crawler: str, name: str, value: str, **unchanged: object) -> None:
        """Add the value to the state's list `name`, unless the state has moved on meanwhile."""
        self._claims.update_one({"_id": crawler, **unchanged}, {"$addToSet": {name: value}})

    @reports_outages
    def free_among(self, crawlers: Collection[str]) -> list[str]:
        """Return the crawlers whose claim is free, longest free first, so that none starves."""
        if not crawlers:
            return []
        found = self._claims.find({"_id": {"$in": list(crawlers)}}, ["until"])
        until, now = {claim["_id"]: claim["until"] for claim in found}, datetime.now(UTC)
        never = datetime.fromtimestamp(0, UTC)
        free = (crawler for crawler in crawlers if until.get(crawler, never) <= now)
        return sorted(free, key=lambda crawler: until.get(crawler, never))

    @reports_outages
    def delete(self, crawler: str) -> None:
        self._claims.delete_one({"_id": crawler})


def _in(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)
