"""Stores the centrality of a crawler's sites and pages, computed from its link graph."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress

from pymongo.errors import DuplicateKeyError

from crawlerproj.core.policy.plan import KnownPage, KnownSite
from crawlerproj.stores.records.database import Database, reports_outages

_MOST_BYTES = 12_000_000


class Analyses:
    def __init__(self, database: Database) -> None:
        self._analyses = database.analyses

    @reports_outages
    def save(self, crawler: str, basis: str, number: int, sites: Sequence[KnownSite]) -> None:
        """Save an analysis, unless one from a later execution is stored.

        If the analysis is too large, its least central pages are dropped.
        """
        rows = [
            (s.site, s.centrality, [(p.url, p.depth, p.centrality, p.fetched) for p in s.pages])
            for s in sites
        ]
        while len(packed := zlib.compress(json.dumps(rows).encode())) > _MOST_BYTES:
            rows = [
                (site, centrality, pages[: len(pages) // 2]) for site, centrality, pages in rows
            ]
        with suppress(DuplicateKeyError):
            self._analyses.replace_one(
                {"_id": crawler, "number": {"$lte": number}},
                {"number": number, "basis": basis, "sites": packed},
                upsert=True,
            )

    @reports_outages
    def basis(self, crawler: str) -> str | None:
        found = self._analyses.find_one({"_id": crawler}, ["basis"])
        return found["basis"] if found else None

    @reports_outages
    def sites(self, crawler: str) -> list[KnownSite]:
        found = self._analyses.find_one({"_id": crawler})
        rows = json.loads(zlib.decompress(found["sites"])) if found else []
        return [
            KnownSite(site, value, list(map(KnownPage._make, pages))) for site, value, pages in rows
        ]

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._analyses.delete_one({"_id": crawler})
