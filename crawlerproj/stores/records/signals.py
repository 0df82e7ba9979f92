"""Stores the Content-Signal lines of those of a crawler's origins that refuse some use."""

from collections.abc import Mapping

from pymongo import DeleteOne, ReplaceOne

from crawlerproj.core.policy.content_signals import ContentSignals, Permission, Use
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_by,
    owned_id,
    reports_outages,
)

CrawlerOrigin = tuple[str, str]


class Signals:
    def __init__(self, database: Database) -> None:
        self._signals = database.signals

    @reports_outages
    def save(self, read: Mapping[CrawlerOrigin, ContentSignals]) -> None:
        changes: list[ReplaceOne[Document] | DeleteOne] = []
        for (crawler, origin), signals in read.items():
            which, refused = {"_id": owned_id(crawler, origin)}, sorted(signals.refused_uses)
            document = {"origin": origin, "lines": signals.values, "refused": refused}
            changes.append(
                ReplaceOne(which, document, upsert=True) if refused else DeleteOne(which)
            )
        self._signals.bulk_write(changes, ordered=False)

    @reports_outages
    def permission(self, crawler: str, use: Use) -> Permission:
        found = self._signals.find(owned_by(crawler) | {"refused": use})
        return Permission(use, {each["origin"]: ContentSignals(each["lines"]) for each in found})

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._signals.delete_many(owned_by(crawler))
