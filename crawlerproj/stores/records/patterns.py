"""Stores what each crawler has learned about its sites' URL patterns."""

from collections.abc import Sequence

from pymongo import ReplaceOne

from crawlerproj.core.policy.machinery import Evidence, describe
from crawlerproj.core.policy.url_patterns import Pattern
from crawlerproj.stores.records.database import Database, owned_by, owned_id, reports_outages
from crawlerproj.stores.records.page_documents import as_document

_MOST_LOADED = 20_000


class Patterns:
    def __init__(self, database: Database) -> None:
        self._patterns = database.patterns

    @reports_outages
    def save(self, crawler: str, learned: Sequence[tuple[Pattern, Evidence]]) -> None:
        self._patterns.bulk_write(
            [
                ReplaceOne(
                    {"_id": owned_id(crawler, str(pattern))},
                    {"pattern": pattern, "evidence": as_document(evidence)},
                    upsert=True,
                )
                for pattern, evidence in learned
            ]
        )

    @reports_outages
    def load(self, crawler: str) -> list[tuple[Pattern, Evidence]]:
        found = self._patterns.find(owned_by(crawler)).sort("evidence.serial", -1)
        return [
            (Pattern(site, path, tuple(names)), Evidence(**saved["evidence"]))
            for saved in found.limit(_MOST_LOADED)
            for site, path, names in [saved["pattern"]]
        ]

    def cut_in(self, crawler: str, serial: int) -> dict[str, int]:
        """Count, by the description of each pattern, the links that an execution has dropped."""
        return {describe(p): e.cut for p, e in self.load(crawler) if e.serial == serial and e.cut}

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._patterns.delete_many(owned_by(crawler))
