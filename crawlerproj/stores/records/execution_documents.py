"""Reads an execution from its stored document."""

from crawlerproj.core.model.execution import Execution, ReasonCount, State, Tally
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.stores.records.crawlers import decode_crawler
from crawlerproj.stores.records.database import Document
from crawlerproj.stores.records.private_values import PrivateValues


def decode_execution(document: Document, private: PrivateValues) -> Execution:
    tally = document.get("tally")
    return Execution(
        document["_id"],
        decode_crawler(document["crawler"], private),
        document["number"],
        State(document["state"]),
        document["retries"],
        frozenset(document["private_hosts"]),
        document["created_at"],
        document.get("ended_at"),
        document.get("stop_reason"),
        _decode_tally(tally) if tally else None,
        document["turn"],
        document.get("scrapyd_job"),
        document.get("rows_expired", False),
        document["serial"],
        document["kind"] == "fast",
        document.get("reads_sitemaps", False),
        page_cap=document.get("page_cap"),
        tasks_at_pause=document.get("tasks_at_pause", 0),
        passes_stopped=document.get("passes_stopped", False),
        records_held=document.get("records_held", 0),
    )


def _decode_tally(tally: Document) -> Tally:
    reasons = (ReasonCount(**r | {"outcome": Outcome(r["outcome"])}) for r in tally["reasons"])
    traps = tuple((pattern, count) for pattern, count in tally["traps"])
    fields: Document = {**tally, "reasons": tuple(reasons), "traps": traps}
    return Tally(**fields)
