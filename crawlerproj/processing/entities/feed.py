"""Reports the changes of entities in the feed, field by field and exactly once."""

import secrets
from datetime import UTC, datetime
from typing import Any

from crawlerproj.core.model.change import Change
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.occurrence import Occurrence
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.policy.entity_merge import field_changes, merged, sources
from crawlerproj.processing.claim_keeper import Claim
from crawlerproj.processing.connectors import searchable
from crawlerproj.stores.records.mongo_records import Records


def report_some(records: Records, crawler: Crawler, claim: Claim, execution: str) -> bool:
    """Report a few entities, and return whether there were any."""
    if not (ids := records.entities.unreported(crawler.id)):
        return False
    # The plan is saved first, so that the next holder can finish it with the same entries.
    plan = {"ids": ids, "execution": execution, "key": secrets.token_hex(6), "appended": False}
    return claim.keep(reporting=plan) and _carry_out(records, crawler, claim, plan)


def finish_interrupted_report(records: Records, crawler: Crawler, claim: Claim) -> None:
    """Call this before any entity is written again."""
    if plan := claim.previous_state.get("reporting"):
        _carry_out(records, crawler, claim, plan)


def _carry_out(records: Records, crawler: Crawler, claim: Claim, plan: dict[str, Any]) -> bool:
    if not plan["appended"]:
        states = records.entities.before_and_after(crawler.id, plan["ids"])
        changes = [change for each in states if (change := _change(*each, plan["execution"]))]
        wanted = bool((webhook := crawler.options.webhook) and webhook.entities)
        records.changes.append(crawler.id, changes, to_deliver=wanted, key=plan["key"])
        if not claim.keep(reporting=plan | {"appended": True}):
            return False
    records.entities.mark_reported(crawler.id, plan["ids"])
    return claim.keep(reporting=None)


def _change(before: list[Occurrence], after: list[Occurrence], execution: str) -> Change | None:
    old, new = (merged(each) if each else None for each in (before, after))
    fields, entity = field_changes(old, new), new or old
    if entity is None or (old and new and not fields):
        return None
    outcome = Outcome.CHANGED if old and new else Outcome.NEW if new else Outcome.REMOVED
    url, version, given_by = entity.url, None, sources(after)
    if name := next((name for name in fields if name in given_by), None):
        url, version = given_by[name].entity.url, given_by[name].version_of(name).hash
    now, title = datetime.now(UTC), searchable(entity)[0][:200]
    return Change(execution, url, outcome, version, now, 0, entity.id, entity.type, fields, title)
