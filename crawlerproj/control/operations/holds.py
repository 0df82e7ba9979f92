"""Shows what the guards hold back, and takes the owner's decisions on it."""

from collections.abc import Iterator

from crawlerproj.control.coordinator.removing import remove
from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.model.hold import Hold
from crawlerproj.core.policy.entity_losses import entity_losses, leads_to
from crawlerproj.core.policy.entity_merge import merged
from crawlerproj.core.policy.field_paths import value_at
from crawlerproj.processing.alerts.incidents import update_incidents
from crawlerproj.processing.connectors import searchable
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.holds import Decision


def list_holds(backends: Backends, crawler: Crawler) -> list[dict[str, object]]:
    holds, decisions = backends.records.holds.of_crawler(crawler.id)
    return [
        hold.as_json() | {"decided": any(each.covers(hold.subject, 0) for each in decisions)}
        for hold in holds
    ]


def find_hold(backends: Backends, crawler: Crawler, id: str) -> Hold:
    for hold in backends.records.holds.of_crawler(crawler.id)[0]:
        if hold.subject.id == id:
            return hold
    raise NotFound(f"{crawler.name} has no hold {id!r:.20}; it may have been decided or mended")


def held_records(
    backends: Backends, crawler: Crawler, hold: Hold, *, after: str = ""
) -> Iterator[dict[str, object]]:
    """Yield each entity of the hold, with the value that it would lose and the page at fault."""
    for occurrences in backends.records.entities.with_losses(crawler.id, after=after):
        entity, loss = merged(occurrences), entity_losses(occurrences).get(hold.path)
        if loss and (entity.type, loss.is_kept) == (hold.type, hold.is_kept):
            pages = (e for e in occurrences if any(leads_to(e, p, hold.path) for p in e.losses))
            yield {
                "entity": entity.id,
                "title": searchable(entity)[0],
                "url": next(pages).entity.url,
                "before": value_at(entity.fields, hold.path),
                "cause": loss.cause,
            }


def confirm(backends: Backends, crawler: Crawler, hold: str | None) -> tuple[int, list[Hold]]:
    """Apply one hold, or all that is held. Return the number of pages removed, and the holds."""
    removed = 0 if hold else _remove_held_pages(backends, crawler)
    # The entities of those pages are lost only once the processor has seen the removal.
    return removed, _decide(backends, crawler, hold, applies=True)


def discard(backends: Backends, crawler: Crawler, hold: str | None) -> list[Hold]:
    """Keep the old values of one hold, or of all, until their pages give new ones."""
    return _decide(backends, crawler, hold, applies=False)


def _remove_held_pages(backends: Backends, crawler: Crawler) -> int:
    records, execution = backends.records, find_execution(backends, crawler)
    if not execution.state.ended:
        raise Conflict(f"{crawler.name} is {execution.state}; confirm when it has ended")
    held = [p for p in records.removals.missed(execution) if execution.number in p.held_in]
    remove(records, execution, held)
    records.executions.keep_tally(execution.id, records.tally(execution.id))
    update_incidents(backends, crawler)
    return len(held)


def _decide(backends: Backends, crawler: Crawler, hold: str | None, *, applies: bool) -> list[Hold]:
    records = backends.records
    if hold:
        find_hold(backends, crawler, hold)
    running = records.executions.unfinished_of(crawler)
    serials = [serial for _, serial in records.executions.start_times(crawler)]
    decision = Decision(applies, hold, running.serial - 1 if running else max(serials, default=0))
    holds, _ = records.holds.of_crawler(crawler.id)
    records.holds.request(crawler.id, decision)
    return [each for each in holds if decision.covers(each.subject, 0)]
