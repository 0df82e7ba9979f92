"""Works out a page's occurrences from what was found on it and what it said before."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import FAQ, SCHEMA_ORG, Entity
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.occurrence import (
    UNKNOWN_VERSION,
    WHOLE,
    Cause,
    Loss,
    Occurrence,
    PageVersion,
)
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import Extraction
from crawlerproj.core.policy.entity_losses import updated, without
from crawlerproj.core.policy.scope import Refusal, applies
from crawlerproj.stores.records.marks import Marked
from crawlerproj.stores.records.mongo_records import Records

# These problems are ours, and say nothing about the page.
_NOT_READ = frozenset({"lost", "poison", "internal"})
_BUILT_IN = (FAQ, SCHEMA_ORG)


@dataclass(frozen=True, slots=True)
class Reading:
    """Which version of a page was read, and what a missing value is to be blamed on."""

    version: PageVersion
    loss: Loss


def readings_of(records: Records, crawler: Crawler, marked: Sequence[Marked]) -> dict[str, Reading]:
    starts = cache(lambda: records.executions.start_times(crawler))

    def serial_of(entry: Marked) -> int:
        if entry.changes:
            return entry.changes[-1].serial
        if stored_at := entry.page.content and entry.page.content.stored_at:
            begun = bisect(starts(), stored_at, key=lambda start: start[0])
            return starts()[begun - 1][1] if begun else 0
        return entry.page.serial

    return {entry.page.row.url: _reading(entry, serial_of(entry)) for entry in marked}


def _reading(marked: Marked, serial: int) -> Reading:
    row, content = marked.page.row, marked.page.content
    if content is None:
        reason = Cause.MOVED if row.outcome is Outcome.REDIRECTED else row.reason
        return Reading(UNKNOWN_VERSION, Loss(serial, reason or Outcome.REMOVED))
    version = PageVersion(serial, content.hash, iso(content.stored_at or row.at))
    cause = Cause.PAGE_CHANGED if marked.changes else Cause.CONNECTOR_CHANGED
    return Reading(version, Loss(serial, cause))


def occurrences_of(
    extraction: Extraction | None,
    before: Sequence[Occurrence],
    reading: Reading,
    connectors: Sequence[Connector],
) -> list[Occurrence]:
    if extraction and _NOT_READ & dict(extraction.problems).keys():
        return list(before)
    old = {each.entity.id: each for each in before}
    found = {entity.id: entity for entity in extraction.entities} if extraction else {}
    defaulted, loss = extraction.defaulted if extraction else {}, reading.loss
    if extraction and extraction.is_hidden:
        # What a hidden page still marks up is not lost: its original has it, or it was no page.
        same = {k for k in found.keys() & old.keys() if found[k].fields == old[k].entity.fields}
        old = {k: v for k, v in old.items() if k not in same or v.entity.source not in _BUILT_IN}
        found, loss = {}, loss._replace(cause=extraction.notice or Cause.DUPLICATE)
    elif extraction and loss.cause == Cause.CONNECTOR_CHANGED:  # The owner has added a filter.
        old = {k: v for k, v in old.items() if k in found or k not in extraction.filtered_out}
    after = (
        updated(old.get(key), found.get(key), reading.version, loss, defaulted.get(key, ()))
        for key in found | old
    )
    return [rest for each in after if each and (rest := without(each, intended(each, connectors)))]


def connectors_of(entity: Entity, connectors: Sequence[Connector]) -> list[Connector]:
    """Return the connector that found the entity or, if that was renamed, those of its type."""
    of_its_type = [each for each in connectors if each.type == entity.type]
    own = [each for each in of_its_type if each.label == entity.source]
    return own or ([] if entity.source in _BUILT_IN else of_its_type)


def intended(occurrence: Occurrence, connectors: Sequence[Connector]) -> list[str]:
    """Return the losses that the owner has asked for, which no guard holds."""
    entity, losses = occurrence.entity, occurrence.losses
    if not losses:
        return []
    if WHOLE in losses and losses[WHOLE].cause in tuple(Refusal):
        return [WHOLE]
    by_an_edit = [path for path, loss in losses.items() if loss.cause == Cause.CONNECTOR_CHANGED]
    own = connectors_of(entity, connectors)
    if not own and entity.source in _BUILT_IN:
        return by_an_edit  # No page has changed, so it is a new release that reads them otherwise.
    wanted = {name for each in own for name in (WHOLE, *each.fields)}
    unwanted = [path for path in losses if path.partition(".")[0] not in wanted]
    return unwanted if any(applies(each, entity.url) for each in own) else unwanted + by_an_edit
