"""The brands, what they use, and the caps that the operator has set for each."""

from typing import NamedTuple

from crawlerproj.core.model.caps import Caps
from crawlerproj.core.model.crawler import DEFAULT_BRAND
from crawlerproj.stores.records.crawlers import TEMPORARY_BRAND
from crawlerproj.stores.records.database import Database, Document, owned_by, reports_outages


class BrandUsage(NamedTuple):
    crawlers: int
    stored_bytes: int


class Brands:
    def __init__(self, database: Database) -> None:
        self._brands = database.brands
        self._database = database

    @reports_outages
    def names(self) -> list[str]:
        """Return the brands in order. A crawler or a token is enough to make one."""
        owners = (
            self._database.crawlers.distinct("brand"),
            self._database.tokens.distinct("brand"),
        )
        return sorted(
            {DEFAULT_BRAND}.union(self._brands.distinct("_id"), *owners) - {TEMPORARY_BRAND}
        )

    @reports_outages
    def add(self, brand: str) -> None:
        self._brands.update_one({"_id": brand}, {"$setOnInsert": {"caps": {}}}, upsert=True)

    @reports_outages
    def use(self, brand: str) -> BrandUsage:
        crawlers = self._database.crawlers.distinct("_id", {"brand": brand})
        if not crawlers:
            return BrandUsage(0, 0)
        steps: list[Document] = [
            {"$match": {"$or": list(map(owned_by, crawlers))}},
            {"$group": {"_id": None, "size": {"$sum": "$size"}}},
        ]
        return BrandUsage(
            len(crawlers), sum(g["size"] for g in self._database.packs.aggregate(steps))
        )

    @reports_outages
    def caps(self, brand: str) -> Caps:
        found = self._brands.find_one({"_id": brand}) or {}
        return Caps.model_validate(found.get("caps", {}))

    @reports_outages
    def set_caps(self, brand: str, caps: Caps) -> None:
        """Save the caps that were explicitly set, and leave the others as they are."""
        given = {
            f"caps.{name}": value for name, value in caps.model_dump(exclude_unset=True).items()
        }
        if given:
            self._brands.update_one({"_id": brand}, {"$set": given}, upsert=True)
