"""Stores the robots.txt that each origin served last, for `why`. Crawls always read it anew."""

import zlib
from collections.abc import Mapping

from pymongo import DeleteOne, ReplaceOne

from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_by,
    owned_id,
    reports_outages,
)
from crawlerproj.stores.records.signals import CrawlerOrigin


class RobotsFiles:
    def __init__(self, database: Database) -> None:
        self._files = database.robots

    @reports_outages
    def save(self, read: Mapping[CrawlerOrigin, RobotsRules]) -> None:
        changes: list[ReplaceOne[Document] | DeleteOne] = []
        for (crawler, origin), rules in read.items():
            which = {"_id": owned_id(crawler, origin)}
            document = {"body": zlib.compress(rules.body), "agents": sorted(rules.agents)}
            changes.append(
                ReplaceOne(which, document, upsert=True) if rules.body else DeleteOne(which)
            )
        self._files.bulk_write(changes, ordered=False)

    @reports_outages
    def rules(self, crawler: str, origin: str) -> RobotsRules:
        """Return the origin's rules. Those of an origin that was never asked allow everything."""
        file = self._files.find_one({"_id": owned_id(crawler, origin)})
        return RobotsRules(zlib.decompress(file["body"]), file["agents"]) if file else RobotsRules()

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._files.delete_many(owned_by(crawler))
