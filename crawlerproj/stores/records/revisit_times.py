"""Tracks when each of a crawler's stored pages is due in a fast pass."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.revisit_intervals import History
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_among,
    owned_by,
    reports_outages,
)
from crawlerproj.stores.trail_field import decode_trail

# A pass claims its pages by postponing them this long, so they come due again if it never visits
# them.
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
        """Make all of a crawler's stored pages, except images, due by `at`.

        This covers pages that were stored before the crawler had a fast crawl, or under a slower
        one.
        """
        query = owned_by(crawler) | {"content.content_type": re.compile("^(?!image/)")}
        self._pages.update_many(
            query, {"$set": {"revisit_for": crawler}, "$min": {"revisit_at": at}}
        )

    @reports_outages
    def due_in(self, execution: Execution) -> list[tuple[Task, History | None]]:
        """Return the tasks that are due in a fast pass, each with its page's history.

        They include the pages that an earlier build of this pass claimed and has not visited.
        """
        at = execution.created_at
        when: list[Document] = [{"revisit_at": {"$lte": at}}, {"revisit_at": at + _IF_NOT_VISITED}]
        query = {"$or": [{"revisit_for": execution.crawler.id} | each for each in when]}
        return [
            (
                Task(p["row"]["url"], p["row"]["depth"], trap_state=decode_trail(p["trail"])[0]),
                History(**p["history"]) if "history" in p else None,
            )
            for p in self._pages.find(query, ["row.url", "row.depth", "trail", "history"])
        ]

    @reports_outages
    def take(self, execution: Execution, urls: Sequence[str]) -> None:
        later = {"$set": {"revisit_at": execution.created_at + _IF_NOT_VISITED}}
        for ids in owned_among(execution.crawler.id, urls):
            self._pages.update_many({"_id": ids}, later)

    @reports_outages
    def give_back(self, execution: Execution) -> None:
        """Make the pages that a fast pass claimed but did not visit due again."""
        at = execution.created_at
        query = {"revisit_for": execution.crawler.id, "revisit_at": at + _IF_NOT_VISITED}
        self._pages.update_many(query, {"$set": {"revisit_at": at}})

    @reports_outages
    def last_visits(self, crawler: str, urls: Sequence[str]) -> dict[str, float]:
        """Return when each URL that has been a task was last visited, whatever the outcome."""
        visits = {}
        for ids in owned_among(crawler, urls):
            for page in self._pages.find({"_id": ids}, ["row.url", "row.at"]):
                visits[page["row"]["url"]] = page["row"]["at"].timestamp()
        return visits
