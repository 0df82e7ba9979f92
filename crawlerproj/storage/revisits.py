"""When a crawler's stored pages are due in a fast pass."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from crawlerproj.model.execution import Execution
from crawlerproj.model.task import Task
from crawlerproj.storage.database import Database, owned_by, owned_id, reports_outages

# A pass takes its pages by making them due again then, in case it never gets to them.
_IF_NOT_VISITED = timedelta(hours=6, milliseconds=1)


class Revisits:
    def __init__(self, database: Database) -> None:
        self._pages = database.pages

    @reports_outages
    def soonest(self, crawler: str) -> datetime | None:
        page = self._pages.find_one(
            {"revisit_for": crawler}, ["revisit_at"], sort=[("revisit_at", 1)]
        )
        return page["revisit_at"] if page else None

    @reports_outages
    def make_due(self, crawler: str, at: datetime) -> None:
        """Those that were stored before the crawler had a fast crawl, or under a slower one."""
        query = owned_by(crawler) | {"content.content_type": re.compile("^(?!image/)")}
        self._pages.update_many(
            query, {"$set": {"revisit_for": crawler}, "$min": {"revisit_at": at}}
        )

    @reports_outages
    def take_for(self, execution: Execution, most: int) -> list[Task]:
        """The same for a repeat, less those that the pass has visited since."""
        mine, later = {"revisit_for": execution.crawler.id}, execution.created_at + _IF_NOT_VISITED
        due = self._pages.find(mine | {"revisit_at": {"$lte": execution.created_at}}, [])
        ids = [page["_id"] for page in due.sort("revisit_at").limit(most)]
        for start in range(0, len(ids), 1000):
            self._pages.update_many(
                {"_id": {"$in": ids[start : start + 1000]}}, {"$set": {"revisit_at": later}}
            )
        taken = self._pages.find(mine | {"revisit_at": later}, ["row.url", "row.depth", "trail"])
        return [
            Task(page["row"]["url"], page["row"]["depth"], trail=page["trail"]) for page in taken
        ]

    @reports_outages
    def last_visits(self, crawler: str, urls: Sequence[str]) -> dict[str, float]:
        """Of those that have ever been tasks, whatever came of them."""
        visits = {}
        for start in range(0, len(urls), 1000):
            query = {"_id": {"$in": [owned_id(crawler, url) for url in urls[start : start + 1000]]}}
            for page in self._pages.find(query, ["row.url", "row.at"]):
                visits[page["row"]["url"]] = page["row"]["at"].timestamp()
        return visits
