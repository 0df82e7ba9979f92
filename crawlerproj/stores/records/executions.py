"""Stores executions, and the redirect targets of start URLs that extended their scope."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from pymongo import ReturnDocument
from pymongo.errors import DuplicateKeyError

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State, Tally
from crawlerproj.stores.records.crawlers import encode_crawler
from crawlerproj.stores.records.database import (
    Database,
    Document,
    insert_once,
    owned_by,
    owned_id,
    reports_outages,
)
from crawlerproj.stores.records.execution_documents import decode_execution
from crawlerproj.stores.records.private_values import PrivateValues

_UNFINISHED: Document = {"unfinished_for": {"$exists": True}}
_TIME_TO_ATTACH = timedelta(seconds=15)
_TIME_TO_FLUSH = timedelta(minutes=15)
# Results that come later than this after their execution's end are dropped.
_TAKES_RESULTS_FOR = timedelta(hours=1)
LONGEST_WRITE = timedelta(hours=1)


class PossibleWriter(NamedTuple):
    since: datetime
    is_unfinished: bool


class Executions:
    def __init__(self, database: Database, private: PrivateValues) -> None:
        self._private = private
        self._decode = partial(decode_execution, private=private)
        self._executions = database.executions
        self._scope_moves = database.scope_moves

    @reports_outages
    def start(
        self,
        crawler: Crawler,
        *,
        retries: int,
        private_hosts: Sequence[str],
        attached: bool = False,
        turn: datetime | None = None,
        execution_id: str | None = None,
        page_cap: int | None = None,
    ) -> Execution:
        """Start an execution, or return the crawler's unfinished one; a unique index allows one.

        A scheduled execution's id is derived from its scheduled time, so that time never runs
        twice. A given `execution_id` does the same for a start-URL message.
        """
        seed = f"{crawler.id} {turn.timestamp()}".encode() if turn else secrets.token_bytes()
        execution_id = execution_id or hashlib.sha256(seed).hexdigest()[:12]
        while True:
            latest = self.latest(crawler)
            if latest and not latest.state.ended:
                return latest
            if (fast := self.unfinished_of(crawler)) and fast.is_fast:
                self.end(fast.id, State.CANCELLED)  # A full execution replaces a fast pass.
            fields: Document = {
                "_id": execution_id,
                "kind": "full",
                "number": latest.number + 1 if latest else 1,
                "page_cap": page_cap,
            }
            fields |= {"retries": retries, "private_hosts": list(private_hosts), "turn": turn}
            if started := self._insert(crawler, fields | _reservation(attached)) or self.get(
                execution_id
            ):
                return started

    @reports_outages
    def start_fast(
        self, crawler: Crawler, full: Execution, *, retries: int, with_sitemaps: bool
    ) -> Execution | None:
        """Start a fast pass, or return None if another execution has started meanwhile."""
        same_urls = crawler.url_list == full.crawler.url_list
        fields: Document = {
            "_id": secrets.token_hex(6),
            "kind": "fast",
            "number": full.number,
            "turn": None,
        }
        fields |= {"retries": retries, "reads_sitemaps": with_sitemaps and same_urls}
        fields |= {"private_hosts": list(full.private_hosts if same_urls else ())}
        return self._insert(crawler, fields | _reservation(attached=False))

    def _insert(self, crawler: Crawler, fields: Document) -> Execution | None:
        last = self._executions.find_one(
            {"crawler.id": crawler.id}, ["serial", "number"], sort=[("serial", -1)]
        )
        if fields["number"] != (last["number"] if last else 0) + (fields["kind"] == "full"):
            return None  # Another full execution has started since the caller looked.
        document = fields | {
            "crawler": encode_crawler(crawler, self._private),
            "unfinished_for": crawler.id,
            "serial": last["serial"] + 1 if last else 1,
            "state": State.QUEUED,
            "generation": 0,
            "created_at": datetime.now(UTC),
        }
        try:
            self._executions.insert_one(document)
        except DuplicateKeyError:
            return None
        return self.get(fields["_id"])

    @reports_outages
    def unfinished_of(self, crawler: Crawler) -> Execution | None:
        document = self._executions.find_one({"unfinished_for": crawler.id})
        return self._decode(document) if document else None

    @reports_outages
    def claim(self, execution: str, *, attached: bool) -> None:
        self._executions.update_one({"_id": execution}, {"$set": _reservation(attached)})

    @reports_outages
    def record_job(self, execution: str, scrapyd_job: str) -> None:
        self._executions.update_one({"_id": execution}, {"$set": {"scrapyd_job": scrapyd_job}})

    @reports_outages
    def keep_task_count(self, execution: str, tasks: int) -> None:
        self._executions.update_one({"_id": execution}, {"$max": {"tasks_at_pause": tasks}})

    @reports_outages
    def keep_method(self, execution: str, hops: int) -> None:
        """Note that the start request keeps its method and body over so many redirects."""
        self._executions.update_one({"_id": execution}, {"$max": {"hops_with_method": hops}})

    @reports_outages
    def hops_with_method(self, execution: str) -> int:
        document = self._executions.find_one({"_id": execution}, ["hops_with_method"]) or {}
        return int(document.get("hops_with_method", 0))

    @reports_outages
    def unfinished(self, after: str, most: int) -> tuple[dict[str, State], str]:
        """Return the states of one page of unfinished executions, and the next page's cursor.

        Executions that are reserved for an attached process are left out. The cursor is "" after
        the last page.
        """
        query, fields = (
            {"unfinished_for": {"$gt": after}},
            ["unfinished_for", "state", "reserved_until"],
        )
        page = list(self._executions.find(query, fields).sort("unfinished_for").limit(most))
        now = datetime.now(UTC)
        states = {e["_id"]: State(e["state"]) for e in page if (e["reserved_until"] or now) <= now}
        return states, page[-1]["unfinished_for"] if len(page) == most else ""

    @reports_outages
    def unfinished_among(self, executions: Collection[str]) -> set[str]:
        return set(
            self._executions.distinct("_id", {"_id": {"$in": list(executions)}, **_UNFINISHED})
        )

    @reports_outages
    def oldest_unfinished(self, brand: str | None, most: int) -> tuple[int, list[Execution]]:
        """Return the number of unfinished executions, and the oldest `most` of them."""
        query = _UNFINISHED | ({"crawler.brand": brand} if brand else {})
        oldest = self._executions.find(query).sort("created_at").limit(most)
        return self._executions.count_documents(query), list(map(self._decode, oldest))

    @reports_outages
    def any_wanting_workers(self) -> bool:
        return bool(self._executions.find_one(_UNFINISHED | {"state": {"$ne": State.PAUSED}}, []))

    @reports_outages
    def get(self, execution: str) -> Execution | None:
        document = self._executions.find_one({"_id": execution})
        return self._decode(document) if document else None

    @reports_outages
    def existing(self, executions: Collection[str]) -> set[str]:
        return set(self._executions.distinct("_id", {"_id": {"$in": list(executions)}}))

    @reports_outages
    def taking_results(self, executions: Collection[str]) -> set[str]:
        query = {"_id": {"$in": list(executions)}}
        recent = _not_ended_before(datetime.now(UTC) - _TAKES_RESULTS_FOR)
        return set(self._executions.distinct("_id", query | recent))

    @reports_outages
    def still_writing(self, crawler: str, now: datetime) -> dict[int, PossibleWriter]:
        """Return the executions, by serial, for which a process may yet record a pack or a page."""
        recent = _not_ended_before(now - _TAKES_RESULTS_FOR - LONGEST_WRITE)
        fields = ["serial", "created_at", "ended_at"]
        found = self._executions.find({"crawler.id": crawler} | recent, fields)
        return {e["serial"]: PossibleWriter(e["created_at"], "ended_at" not in e) for e in found}

    @reports_outages
    def latest(self, crawler: Crawler) -> Execution | None:
        document = self._executions.find_one(_full(crawler), sort=[("number", -1)])
        return self._decode(document) if document else None

    @reports_outages
    def numbered(self, crawler: Crawler, number: int) -> Execution | None:
        document = self._executions.find_one(_full(crawler) | {"number": number})
        return self._decode(document) if document else None

    @reports_outages
    def of_crawler(self, crawler: Crawler, *, with_fast: bool = False) -> list[Execution]:
        query = {"crawler.id": crawler.id} if with_fast else _full(crawler)
        return list(map(self._decode, self._executions.find(query).sort("serial")))

    @reports_outages
    def newest(
        self, crawler: Crawler, kind: str, *, before: int | None, most: int
    ) -> list[Execution]:
        """Return the executions of one kind with a serial below `before`, newest first."""
        query: Document = {"crawler.id": crawler.id, "kind": kind}
        query |= {"serial": {"$lt": before}} if before else {}
        return list(map(self._decode, self._executions.find(query).sort("serial", -1).limit(most)))

    @reports_outages
    def brands_of_unfinished(self) -> dict[str, str]:
        found = self._executions.find(_UNFINISHED, ["crawler.brand"])
        return {execution["_id"]: execution["crawler"]["brand"] for execution in found}

    @reports_outages
    def last_ended_serial(self, crawler: str) -> int:
        query = {"crawler.id": crawler, "unfinished_for": {"$exists": False}}
        last = self._executions.find_one(query, ["serial"], sort=[("serial", -1)])
        return int(last["serial"]) if last else 0

    @reports_outages
    def ids_after(self, crawler: str, serial: int, most: int) -> list[str] | None:
        """Return the later executions, or None if they are over `most` or any has lost its rows."""
        query = {"crawler.id": crawler, "serial": {"$gt": serial}}
        found = list(self._executions.find(query, ["serial", "rows_expired"]).limit(most + 1))
        whole = all(e["serial"] <= serial + len(found) and "rows_expired" not in e for e in found)
        return [each["_id"] for each in found] if whole and len(found) <= most else None

    @reports_outages
    def has_successor(self, execution: Execution) -> bool:
        query = {"crawler.id": execution.crawler.id, "serial": {"$gt": execution.serial}}
        return bool(self._executions.find_one(query, []))

    @reports_outages
    def next_generation(self, execution: str) -> int | None:
        """Increment and return the frontier generation, or None if the execution has ended."""
        document = self._executions.find_one_and_update(
            {"_id": execution, **_UNFINISHED},
            {"$inc": {"generation": 1}},
            return_document=ReturnDocument.AFTER,
        )
        return int(document["generation"]) if document else None

    @reports_outages
    def move(self, execution: str, to: State, *, only_from: Sequence[State]) -> bool:
        """Move an execution from one unfinished state to another. Return whether it moved."""
        query = {"_id": execution, "state": {"$in": list(only_from)}}
        return self._executions.update_one(query, {"$set": {"state": to}}).modified_count == 1

    @reports_outages
    def set_passes_stopped(self, execution: str, *, stopped: bool) -> bool:
        """Stop or allow the fast passes after a full execution. Return whether that is a change."""
        change = {"$set": {"passes_stopped": stopped}}
        return self._executions.update_one({"_id": execution}, change).modified_count == 1

    @reports_outages
    def pause_unless_reserved(self, execution: str) -> None:
        """Pause an unfinished execution, unless a process is just attaching itself to it."""
        query = {"_id": execution, "reserved_until": {"$not": {"$gt": datetime.now(UTC)}}}
        self._executions.update_one(query | _UNFINISHED, {"$set": {"state": State.PAUSED}})

    @reports_outages
    def end(
        self,
        execution: str,
        state: State,
        *,
        stop_reason: str | None = None,
        tally: Tally | None = None,
    ) -> None:
        """End an execution. Only the first call has an effect, so this is safe to repeat."""
        fields = {
            "state": state,
            "stop_reason": stop_reason,
            "tally": tally and asdict(tally),
            "ended_at": datetime.now(UTC),
            "tidy_at": datetime.now(UTC) + (timedelta() if tally else _TIME_TO_FLUSH),
        }
        self._executions.update_one(
            {"_id": execution, **_UNFINISHED},
            {"$set": fields, "$rename": {"unfinished_for": "unsettled_for"}},
        )

    @reports_outages
    def crawlers_to_follow_up(self) -> list[str]:
        return self._executions.distinct("unsettled_for", {"unsettled_for": {"$gt": ""}})

    @reports_outages
    def next_to_follow_up(self, crawler: str) -> Execution | None:
        """Return the crawler's oldest ended execution that the processor has not followed up."""
        document = self._executions.find_one({"unsettled_for": crawler}, sort=[("serial", 1)])
        return self._decode(document) if document else None

    @reports_outages
    def mark_followed_up(self, execution: str) -> None:
        self._executions.update_one({"_id": execution}, {"$unset": {"unsettled_for": ""}})

    @reports_outages
    def ids_of(self, crawler: Crawler, serials: Collection[int]) -> dict[int, str]:
        query = {"crawler.id": crawler.id, "serial": {"$in": list(serials)}}
        return {e["serial"]: e["_id"] for e in self._executions.find(query, ["serial"])}

    @reports_outages
    def start_times(self, crawler: Crawler) -> list[tuple[datetime, int]]:
        """Return when each execution was created, with its serial, oldest first."""
        found = self._executions.find({"crawler.id": crawler.id}, ["created_at", "serial"])
        return sorted((execution["created_at"], execution["serial"]) for execution in found)

    @reports_outages
    def note_records_held(self, execution: str, count: int) -> None:
        self._executions.update_one({"_id": execution}, {"$set": {"records_held": count}})

    @reports_outages
    def ids_of_all(self, crawler: str) -> list[str]:
        return [
            execution["_id"] for execution in self._executions.find({"crawler.id": crawler}, [])
        ]

    @reports_outages
    def next_for_retention(self, now: datetime, crawler: Crawler | None) -> Execution | None:
        query = {"tidy_at": {"$lte": now}} | ({"crawler.id": crawler.id} if crawler else {})
        document = self._executions.find_one(query, sort=[("tidy_at", 1)])
        return self._decode(document) if document else None

    @reports_outages
    def retention_applied(self, execution: Execution, *, again_at: datetime | None) -> None:
        change = {"$set": {"tidy_at": again_at}} if again_at else {"$unset": {"tidy_at": ""}}
        self._executions.update_one({"_id": execution.id}, change)

    @reports_outages
    def with_rows(self, crawler: Crawler) -> list[Execution]:
        """Return the full executions whose rows have not expired, oldest first."""
        query = _full(crawler) | {"rows_expired": {"$ne": True}}
        return list(map(self._decode, self._executions.find(query).sort("number")))

    @reports_outages
    def ids_with_rows(self, crawler: Crawler) -> list[str]:
        query = {"crawler.id": crawler.id, "rows_expired": {"$ne": True}}
        return [execution["_id"] for execution in self._executions.find(query, [])]

    @reports_outages
    def keep_tally(self, execution: str, tally: Tally) -> None:
        self._executions.update_one({"_id": execution}, {"$set": {"tally": asdict(tally)}})

    @reports_outages
    def mark_rows_expired(self, execution: str) -> None:
        self._scope_moves.delete_many(owned_by(execution))
        self._executions.update_one({"_id": execution}, {"$set": {"rows_expired": True}})

    @reports_outages
    def save_scope_moves(self, execution: str, urls: Sequence[str]) -> None:
        insert_once(self._scope_moves, [{"_id": owned_id(execution, u), "url": u} for u in urls])

    @reports_outages
    def scope_moves(self, execution: str) -> list[str]:
        return [move["url"] for move in self._scope_moves.find(owned_by(execution))]

    @reports_outages
    def delete(self, execution: str) -> None:
        self._scope_moves.delete_many(owned_by(execution))
        self._executions.delete_one({"_id": execution})


def _full(crawler: Crawler) -> Document:
    return {"crawler.id": crawler.id, "kind": "full"}


def _not_ended_before(at: datetime) -> Document:
    return {"ended_at": {"$not": {"$lt": at}}}


def _reservation(attached: bool) -> Document:
    """Return the field that reserves an execution for an attached process that is starting.

    Until the reservation expires, the coordinator does not hand the execution to other workers.
    """
    return {"reserved_until": datetime.now(UTC) + _TIME_TO_ATTACH if attached else None}
