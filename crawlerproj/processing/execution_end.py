"""Does the work that remains once an execution has ended and all its pages are processed."""

import hashlib
from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.change import Change
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.options import READING_OPTIONS
from crawlerproj.processing.alerts.change_notices import announce_changes
from crawlerproj.processing.alerts.incidents import update_incidents
from crawlerproj.processing.claim_keeper import Claim
from crawlerproj.processing.graph.crawler_graph import rank_known_pages
from crawlerproj.processing.text.version import TEXT_VERSION
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.mongo_records import Records


def reprocess_if_outdated(records: Records, crawler: Crawler, claim: Claim) -> None:
    """Mark every page for processing if the connectors, selectors or text extraction changed."""
    written = crawler.options.model_dump_json(include=READING_OPTIONS)
    digest = hashlib.sha256(f"{TEXT_VERSION} {written}".encode()).hexdigest()
    state = claim.previous_state
    if (state.get("connectors"), state.get("text_version")) != (digest, TEXT_VERSION):
        if state.get("seq"):
            records.marks.mark_all(crawler.id)
        claim.keep(connectors=digest, text_version=TEXT_VERSION)


def finalize_execution(backends: Backends, crawler: Crawler, execution: Execution) -> None:
    records = backends.records
    ended = Change(
        execution.id, None, execution.state, None, execution.ended_at or datetime.now(UTC)
    )
    if not execution.is_fast:
        records.changes.append(crawler.id, [ended], to_deliver=bool(crawler.options.webhook))
    kept = timedelta(days=backends.settings.keep_changes_days)
    records.changes.expire(crawler.id, datetime.now(UTC) - kept)
    records.text_numbers.expire(crawler.id)
    update_incidents(backends, crawler)
    announce_changes(records, crawler, execution)
    # This comes before the analysis, so that a graph that is too large is not retried for ever.
    records.executions.mark_followed_up(execution.id)
    if crawler.options.budget and not execution.is_fast:
        rank_known_pages(records, crawler, execution)
