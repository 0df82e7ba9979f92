"""Notes until when each crawler of `map` is needed, so that one whose process died is found."""

from datetime import datetime

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.stores.records.crawlers import TEMPORARY_BRAND, decode_crawler
from crawlerproj.stores.records.database import Database, reports_outages
from crawlerproj.stores.records.private_values import PrivateValues


class TemporaryCrawlers:
    def __init__(self, database: Database, private: PrivateValues) -> None:
        self._private = private
        self._crawlers = database.crawlers

    @reports_outages
    def keep(self, crawler: Crawler, until: datetime) -> None:
        self._crawlers.update_one({"_id": crawler.id}, {"$set": {"kept_until": until}})

    @reports_outages
    def expired(self, now: datetime, *, unmarked_until: datetime) -> list[Crawler]:
        """Return those whose time is over. One that has no time yet gets `unmarked_until`."""
        temporary = {"brand": TEMPORARY_BRAND}
        unmarked = temporary | {"kept_until": None}
        self._crawlers.update_many(unmarked, {"$set": {"kept_until": unmarked_until}})
        found = self._crawlers.find(temporary | {"kept_until": {"$lt": now}})
        return [decode_crawler(document, self._private) for document in found]
