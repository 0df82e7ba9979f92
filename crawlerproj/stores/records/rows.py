"""Stores one row for each recorded task. Every count is derived from these rows."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from pymongo import ReplaceOne, UpdateOne

from crawlerproj.core.model.execution import ReasonCount, Tally
from crawlerproj.core.model.outcome import USABLE, Outcome, Reason
from crawlerproj.core.model.page import Hop, Page, TaskRow, request_row_name
from crawlerproj.core.model.task import RequestTask, Task
from crawlerproj.stores.records.database import (
    Database,
    Document,
    insert_once,
    owned_after,
    owned_among,
    owned_by,
    owned_id,
    paged,
    reports_outages,
    values_of,
)
from crawlerproj.stores.records.page_documents import as_document, decode_row

MOST_TRAPS = 100
_OF_LINKS: Document = {"key": {"$exists": False}}  # The others are rows of a spider's requests.
_VERDICT = ("outcome", "reason", "error", "detail", "warning")


class Rows:
    def __init__(self, database: Database) -> None:
        self._rows = database.rows

    @reports_outages
    def write(self, pages: Sequence[tuple[str, Page]]) -> None:
        """Insert each row once. Only a second visit or a smaller depth changes an existing row."""
        documents = [_encode(execution, page) for execution, page in pages]
        changes: list[ReplaceOne[Document] | UpdateOne] = []
        for position in insert_once(self._rows, documents):
            row = documents[position]
            if row["second_visit"]:
                changes.append(ReplaceOne({"_id": row["_id"], "second_visit": False}, row))
            shorter = {"depth": row["depth"], "found_on": row["found_on"]}
            changes.append(
                UpdateOne({"_id": row["_id"], "depth": {"$gt": row["depth"]}}, {"$set": shorter})
            )
        if changes:
            self._rows.bulk_write(changes)

    def of_execution(
        self,
        execution: str,
        *,
        outcome: Outcome | None = None,
        reason: str | None = None,
        after: str = "",
        most: int = 0,
    ) -> Iterator[TaskRow]:
        """Yield an execution's rows in URL order, starting after the row with a given `name`."""
        wanted = {"outcome": outcome, "reason": reason}
        query = owned_after(execution, after) | {
            name: value for name, value in wanted.items() if value
        }
        return map(decode_row, paged(self._rows, query, most=most))

    @reports_outages
    def find(self, execution: str, urls: Collection[str]) -> dict[str, TaskRow]:
        found = (self._rows.find({"_id": ids}) for ids in owned_among(execution, urls))
        return {row["url"]: decode_row(row) for rows in found for row in rows}

    @reports_outages
    def urls_in(self, executions: Sequence[str], most: int) -> set[str] | None:
        """Return the URLs that these executions have rows for, or None if they are over `most`."""
        steps: list[Document] = [
            {"$match": {"$or": list(map(owned_by, executions))}},
            {"$group": {"_id": "$url"}},
            {"$limit": most + 1},
        ]
        urls = {group["_id"] for group in self._rows.aggregate(steps)} if executions else set()
        return urls if len(urls) <= most else None

    def of_requests_for(self, execution: str, url: str, *, most: int) -> Iterator[TaskRow]:
        """Yield the rows of a spider's requests for this URL, which `find` leaves out."""
        return map(decode_row, paged(self._rows, owned_by(owned_id(execution, url)), most=most))

    @reports_outages
    def recorded_keys(self, execution: str, among: Sequence[RequestTask] | None = None) -> set[str]:
        """Return the keys of the spider's requests that have a row."""
        if among is None:
            queries = [owned_by(execution) | {"key": {"$exists": True}}]
        else:
            names = [request_row_name(task.url, task.key) for task in among]
            queries = [{"_id": ids} for ids in owned_among(execution, names)]
        return {row["key"] for query in queries for row in self._rows.find(query, ["key"])}

    @reports_outages
    def recorded_tasks(self, execution: str) -> list[Task]:
        rows = self._rows.find(owned_by(execution) | _OF_LINKS, ["url", "depth", "second_visit"])
        return [Task(row["url"], row["depth"], second_visit=row["second_visit"]) for row in rows]

    @reports_outages
    def hops(self, execution: str) -> dict[str, Hop]:
        query = owned_by(execution) | {"outcome": Outcome.REDIRECTED} | _OF_LINKS
        fields = ["redirects_to", "depth", "found_on", "cookie_set"]
        rows = self._rows.find(query, ["url", *fields])
        return {row["url"]: Hop(*(row[field] for field in fields)) for row in rows}

    def redirects(self, execution: str) -> dict[str, str]:
        return {url: hop.to for url, hop in self.hops(execution).items()}

    @reports_outages
    def revisited(self, execution: str) -> set[str]:
        query = owned_by(execution) | {"second_visit": True}
        return {row["url"] for row in self._rows.find(query, ["url"])}

    @reports_outages
    def revise(self, execution: str, rows: Sequence[TaskRow]) -> None:
        """Write the verdicts that are known only once all rows are in, adding any missing row."""
        changes = []
        for row in rows:
            rest = _encode(execution, Page(0, row))
            verdict = {name: rest.pop(name) for name in _VERDICT}
            which = {"_id": rest.pop("_id")}
            changes.append(UpdateOne(which, {"$set": verdict, "$setOnInsert": rest}, upsert=True))
        if changes:
            self._rows.bulk_write(changes, ordered=False)

    @reports_outages
    def total(self, execution: str, *, outcome: Outcome | None = None) -> int:
        query = owned_by(execution) | ({"outcome": outcome} if outcome else {})
        return self._rows.count_documents(query)

    @reports_outages
    def count(self, execution: str) -> Tally:
        """Return an execution's totals, with the most frequent reasons and traps first."""
        pattern = {"$cond": [{"$eq": ["$reason", Reason.TRAP]}, "$detail", None]}
        key = {"outcome": "$outcome", "reason": "$reason", "warning": "$warning", "trap": pattern}
        grouping = {
            "_id": key,
            "count": {"$sum": 1},
            "example": {"$first": "$url"},
            "detail": {"$first": "$detail"},
        }
        counts: dict[str, int] = dict.fromkeys(Outcome, 0)
        reasons: dict[tuple[str, str], ReasonCount] = {}
        traps, warnings = Counter[str](), Counter[str]()
        for group in self._rows.aggregate([{"$match": owned_by(execution)}, {"$group": grouping}]):
            (outcome, reason, warning, trap), count = map(group.pop("_id").get, key), group["count"]
            counts[outcome] += count
            traps.update({trap: count} if trap else {})
            warnings.update({warning: count} if warning else {})
            if before := reasons.get((outcome, reason)):
                reasons[outcome, reason] = replace(before, count=before.count + count)
            elif reason:
                reasons[outcome, reason] = ReasonCount(Outcome(outcome), reason, **group)
        ranked = sorted(reasons.values(), key=lambda group: (-group.count, group.reason))
        return Tally(counts, tuple(ranked), tuple(traps.most_common(MOST_TRAPS)), dict(warnings))

    @reports_outages
    def count_by_time(self, execution: str, start: datetime, width_ms: int) -> dict[int, int]:
        """Count the rows in each time bucket of `width_ms`. Buckets are numbered from `start`."""
        stretch = {"$floor": {"$divide": [{"$subtract": ["$at", start]}, width_ms]}}
        grouping = {"_id": stretch, "count": {"$sum": 1}}
        groups = self._rows.aggregate([{"$match": owned_by(execution)}, {"$group": grouping}])
        return {int(group["_id"]): group["count"] for group in groups}

    @reports_outages
    def packs_in_use(self, execution: str) -> set[str]:
        return values_of(self._rows, "body.pack", owned_by(execution))

    @reports_outages
    def delete_all(self, execution: str) -> None:
        self._rows.delete_many(owned_by(execution))


def _encode(execution: str, page: Page) -> Document:
    body = page.body if page.row.outcome in USABLE else None
    return {
        "_id": owned_id(execution, page.row.name),
        **page.row.as_dict(),
        "second_visit": page.second_visit,
        "cookie_set": bool(page.redirect and page.redirect.cookie_set),
        "body": body and as_document(body),
        **({"suspect": True} if page.suspicion else {}),
    }
