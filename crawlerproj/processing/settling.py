"""What is decided once an execution has ended and all its pages are processed."""

import hashlib
from datetime import UTC, datetime, timedelta

from crawlerproj.backends import Backends
from crawlerproj.coordinator.graphs import analyse_for_the_plan
from crawlerproj.model.change import Change
from crawlerproj.model.crawler import Crawler
from crawlerproj.model.execution import Execution
from crawlerproj.processing.claim import Claim
from crawlerproj.storage.records import Records


def follow_connectors(records: Records, crawler: Crawler, claim: Claim) -> None:
    """Pages that have not changed still have to meet a connector that has."""
    written = "".join(connector.model_dump_json() for connector in crawler.options.connector)
    digest = hashlib.sha256(written.encode()).hexdigest()
    if claim.found.get("connectors") != digest:
        if claim.found.get("seq"):
            records.marks.mark_all(crawler.id)
        claim.keep(connectors=digest)


def settle(backends: Backends, crawler: Crawler, execution: Execution) -> bool:
    """Return False if it has marked pages, which have to be processed first."""
    records = backends.records
    if drop_stale_entities(records, crawler):
        return False
    ended = Change(
        execution.id, None, execution.state, None, execution.ended_at or datetime.now(UTC)
    )
    if not execution.is_fast:
        records.changes.append(crawler.id, [ended], to_deliver=bool(crawler.options.webhook))
    kept = timedelta(days=backends.settings.keep_changes_days)
    records.changes.expire(crawler.id, datetime.now(UTC) - kept)
    records.executions.settled(execution.id)  # First, so that a graph too large is not tried for ever.
    if crawler.options.budget and not execution.is_fast:
        analyse_for_the_plan(records, crawler, execution)
    return True


def drop_stale_entities(records: Records, crawler: Crawler) -> bool:
    """Where a connector still works on other pages, a page without its items has lost them."""
    dropped = False
    for source in {connector.label for connector in crawler.options.connector}:
        pages = records.entities.stale_pages(crawler.id, source)
        if pages and records.entities.count(crawler.id, source, stale=False):
            records.marks.mark(crawler.id, pages)  # So that they leave the index too.
            records.entities.delete_stale(crawler.id, source)
            dropped = True
    return dropped


def connector_warnings(records: Records, crawler: Crawler) -> list[str]:
    warnings = []
    for source in dict.fromkeys(connector.label for connector in crawler.options.connector):
        if not records.entities.count(crawler.id, source, stale=False):
            kept = records.entities.count(crawler.id, source, stale=True)
            warning = f"The connector {source!r} of {crawler.name} matches nothing"
            warnings.append(
                f"{warning} any more; its {kept:,} entities are kept." if kept else f"{warning}."
            )
    return warnings
