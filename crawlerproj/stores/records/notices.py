"""Finds and marks the pages that may be notices, such as "not found", in place of content."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from pymongo import UpdateOne

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import USABLE, Reason
from crawlerproj.core.model.page import Suspicion, TaskRow, version_of
from crawlerproj.core.policy.suspects import Suspect
from crawlerproj.core.policy.urls import site_of
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_among,
    owned_by,
    owned_id,
    reports_outages,
)
from crawlerproj.stores.records.page_documents import decode_row, with_processing_mark


class Notices:
    def __init__(self, database: Database) -> None:
        self._pages, self._rows = database.pages, database.rows

    @reports_outages
    def suspects(self, execution: Execution) -> list[Suspect]:
        """Return the pages that the execution held back, even if it has judged them since."""
        unverified = owned_by(execution.id) | {"suspect": True}
        urls = [row["url"] for row in self._rows.find(unverified, ["url"])]
        return [
            Suspect(
                decode_row(page["row"]),
                Suspicion(*page["suspicion"]),
                page.get("content", {}).get("hash"),
            )
            for ids in owned_among(execution.crawler.id, urls)
            for page in self._pages.find(
                {"_id": ids, "suspicion": {"$type": "array"}}, ["row", "suspicion", "content.hash"]
            )
        ]

    @reports_outages
    def usable_by_site(self, execution: Execution) -> Counter[str]:
        query = owned_by(execution.id) | {"outcome": {"$in": list(USABLE)}}
        return Counter(site_of(row["url"]) for row in self._rows.find(query, ["url"]))

    @reports_outages
    def conclude(self, execution: Execution, rows: Sequence[TaskRow]) -> None:
        """Write the verdicts on suspects into their pages."""
        version = version_of(execution.serial, second_visit=False)
        which = {"version": version, "row.reason": Reason.UNVERIFIED}
        self._update(
            [
                UpdateOne(
                    {"_id": owned_id(execution.crawler.id, row.url), **which},
                    {"$set": {"row": row.as_dict()}},
                )
                for row in rows
            ]
        )

    @reports_outages
    def with_digest(self, crawler: str, digests: Collection[str]) -> list[str]:
        """Return the stored pages with one of these hashes or outline hashes, but no shells."""
        among = {"$in": list(digests)}
        query = owned_by(crawler) | {
            "$or": [{"content.hash": among}, {"content.outline_hash": among}],
            "content.shell": {"$ne": True},
        }
        return [page["_id"].partition(" ")[2] for page in self._pages.find(query, [])]

    @reports_outages
    def sizes_by_title(self, crawler: str, title: str, most: int) -> dict[str, int]:
        query = owned_by(crawler) | {"content.title": title, "content.shell": {"$ne": True}}
        found = self._pages.find(query, ["content.size"]).limit(most)
        return {page["_id"].partition(" ")[2]: page["content"]["size"] for page in found}

    @reports_outages
    def repeated(self, execution: Execution, least: int) -> list[str]:
        """Return one URL for each HTML body that the execution has newly stored this often."""
        match = {"outcome": "new", "content_type": "text/html", "warning": None}
        grouping = {"_id": "$hash", "url": {"$max": "$url"}, "count": {"$sum": 1}}
        stages: list[Document] = [
            {"$match": owned_by(execution.id) | match},
            {"$group": grouping},
            {"$match": {"count": {"$gte": least}}},
        ]
        return [group["url"] for group in self._rows.aggregate(stages)]

    @reports_outages
    def hidden(self, crawler: str) -> dict[str, str]:
        query = owned_by(crawler) | {"content.notice": {"$ne": None}}
        found = self._pages.find(query, ["content.notice"])
        return {page["_id"].partition(" ")[2]: page["content"]["notice"] for page in found}

    @reports_outages
    def mark(self, crawler: str, urls: Collection[str], notice: str | None) -> None:
        """Say what notice these stored pages are, or that they are none, and reprocess them."""
        change = with_processing_mark(
            crawler, {"$set": {"content.notice": notice}}, datetime.now(UTC)
        )
        differs = {"body": {"$exists": True}, "content.notice": {"$ne": notice}}
        self._update([UpdateOne({"_id": owned_id(crawler, u), **differs}, change) for u in urls])

    def _update(self, changes: list[UpdateOne]) -> None:
        if changes:
            self._pages.bulk_write(changes, ordered=False)
