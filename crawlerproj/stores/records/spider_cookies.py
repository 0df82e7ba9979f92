"""Stores the cookie jars of users' spiders, encrypted, so that a session outlives its process."""

from collections.abc import Mapping
from datetime import datetime

from pymongo import UpdateOne

from crawlerproj.stores.records.database import Database, owned_by, owned_id, reports_outages


class SpiderCookies:
    def __init__(self, database: Database) -> None:
        self._cookies = database.spider_cookies

    @reports_outages
    def save(self, execution: str, writer: str, changed: Mapping[str, bytes]) -> None:
        """Store the latest state of each cookie, under a digest of its jar, place and name."""
        changes = [
            UpdateOne(
                {"_id": owned_id(execution, name)},
                {"$set": {"cookie": cookie, "writer": writer}, "$currentDate": {"at": True}},
                upsert=True,
            )
            for name, cookie in changed.items()
        ]
        if changes:
            self._cookies.bulk_write(changes)

    @reports_outages
    def set_by_others(
        self, execution: str, reader: str, since: datetime | None
    ) -> list[tuple[datetime, bytes]]:
        """Return the cookies that other processes have set, each with MongoDB's time of that."""
        query = owned_by(execution) | {"writer": {"$ne": reader}}
        found = self._cookies.find(query | ({"at": {"$gte": since}} if since else {}))
        return [(document["at"], document["cookie"]) for document in found]

    @reports_outages
    def delete_all(self, execution: str) -> None:
        self._cookies.delete_many(owned_by(execution))
