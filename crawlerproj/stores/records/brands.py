"""The caps that the operator has set for each brand."""

from crawlerproj.core.model.caps import Caps
from crawlerproj.stores.records.database import Database, reports_outages


class Brands:
    def __init__(self, database: Database) -> None:
        self._brands = database.brands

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
