"""Stores the long waits that sites have asked for, so that they outlast the loss of Redis."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import UTC, datetime

from pymongo import ReplaceOne

from crawlerproj.core.policy.pace import Pace
from crawlerproj.stores.frontier.messages import SavedSite
from crawlerproj.stores.records.database import Database, reports_outages

_KEPT_AFTERWARDS_S = 60


class SiteWaits:
    def __init__(self, database: Database) -> None:
        self._waits = database.site_waits

    @reports_outages
    def save(self, sites: Collection[SavedSite]) -> None:
        changes = []
        for site in sites:
            until = datetime.fromtimestamp(site.pace.next_start(0), UTC)
            document = {"pace": asdict(site.pace), "due": site.due, "until": until}
            changes.append(ReplaceOne({"_id": site.site}, document, upsert=True))
        self._waits.bulk_write(changes, ordered=False)

    @reports_outages
    def current(self) -> list[SavedSite]:
        now = datetime.now(UTC)
        return [
            SavedSite(
                wait["_id"],
                Pace(**wait["pace"]),
                wait["due"],
                (wait["until"] - now).total_seconds() + _KEPT_AFTERWARDS_S,
            )
            for wait in self._waits.find({"until": {"$gt": now}})
        ]
