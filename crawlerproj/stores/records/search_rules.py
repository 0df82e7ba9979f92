"""Adds synonyms and pins to a saved crawler, and leaves the rest of it as it is."""

from collections.abc import Sequence

from crawlerproj.stores.records.crawlers import new_revision
from crawlerproj.stores.records.database import Database, reports_outages


class SearchRules:
    def __init__(self, database: Database) -> None:
        self._crawlers = database.crawlers

    @reports_outages
    def add(self, crawler: str, synonyms: Sequence[str], pins: Sequence[str], most: int) -> bool:
        """Add those that are new. Return False, and add none, if a list might outgrow `most`."""
        added = {"options.synonyms": list(synonyms), "options.pins": list(pins)}
        has_room = {f"{key}.{most - len(new)}": {"$exists": False} for key, new in added.items()}
        change = {
            "$addToSet": {key: {"$each": new} for key, new in added.items()},
            "$set": {"revision": new_revision()},
        }
        return self._crawlers.update_one({"_id": crawler, **has_room}, change).matched_count > 0
