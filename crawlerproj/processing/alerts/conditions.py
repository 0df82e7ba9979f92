"""Finds the conditions that hold for a crawler now."""

from collections import Counter
from dataclasses import replace

from crawlerproj.core.model.alerts import AlertKind, Condition
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, ReasonCount, State, Tally
from crawlerproj.core.model.outcome import USABLE, Outcome, Reason, Warn
from crawlerproj.core.policy.redirect_chains import end_of
from crawlerproj.core.policy.run_faults import FEWEST_PAGES, fault_of, kind_of
from crawlerproj.core.policy.wall_rules import WALLS
from crawlerproj.processing.alerts.hold_conditions import conditions_of_holds
from crawlerproj.stores.records.mongo_records import Records

_MOST_RUNS_LOOKED_AT = 20
_MOST_PAGES_LOOKED_AT = 20_000


def conditions_of(records: Records, crawler: Crawler) -> list[Condition]:
    return _of_runs(records, crawler) + conditions_of_holds(records, crawler)


def _of_runs(records: Records, crawler: Crawler) -> list[Condition]:
    """Judge the last full run. A fast pass sees too few pages to overrule its faults."""
    if (run := _last_completed(records, crawler, "full")) is None:
        return []
    tally = records.summary(run).tally
    if fault := _fault(records, run, tally):
        return [fault]  # It is also the cause of any pages that the run held back.
    found = []
    if held := tally.warnings.get(Warn.REMOVAL_HELD):
        text = (
            f"Run {run.number} no longer found {held:,} of the stored pages. An outage could look "
            "the same, so nothing was removed. If they are really gone, confirm that."
        )
        found.append(Condition(AlertKind.RUN_HELD, "", text, f"crawlers/{crawler.name}/review"))
    fast = _last_completed(records, crawler, "fast")
    return found + (_of_a_pass(records, fast, run) if fast and fast.serial > run.serial else [])


def _of_a_pass(records: Records, fast: Execution, full: Execution) -> list[Condition]:
    """Keep what an earlier pass found, until a pass gets pages without any sign of a fault."""
    tally = records.summary(fast).tally
    # A pass may ask only for URLs that never gave a page, and those say nothing about the site.
    signs = (group for group in tally.reasons if kind_of(group, tally.usable))
    groups = (replace(group, count=_usable_in(records, full, fast, group)) for group in signs)
    tally = replace(tally, reasons=tuple(group for group in groups if group.count))
    fault = _fault(records, fast, tally)
    if tally.usable and not (fault or tally.reasons):
        return []
    earlier = (alert.condition for alert in records.alerts.open(fast.crawler.id))
    kept = [each for each in earlier if each.kind in (AlertKind.LOGIN, AlertKind.BLOCKED)]
    return kept or ([fault] if fault else [])


def _last_completed(records: Records, crawler: Crawler, kind: str) -> Execution | None:
    newest = records.executions.newest(crawler, kind, before=None, most=_MOST_RUNS_LOOKED_AT)
    return next((run for run in newest if run.state in (State.FINISHED, State.FAILED)), None)


def _fault(records: Records, run: Execution, tally: Tally) -> Condition | None:
    sent_away = _sent_to_a_wall(records, run, tally)
    lost = sum(group.count for group in sent_away if group.reason == Reason.LOGIN_WALL)
    for group in tally.reasons:
        if kind_of(group, tally.usable) is AlertKind.LOGIN:
            lost += len(_stored_among(records, run, _urls_of(records, run, group)))
    return fault_of(run, tally.usable, [*tally.reasons, *sent_away], lost)


def _sent_to_a_wall(records: Records, run: Execution, tally: Tally) -> list[ReasonCount]:
    """Count the stored pages that now redirect to a wall. The tally has only the wall itself."""
    has_walls = Warn.BLOCKED in tally.warnings or any(g.reason in WALLS for g in tally.reasons)
    if not has_walls or tally.counts[Outcome.REDIRECTED] < FEWEST_PAGES:
        return []
    redirects = records.rows.redirects(run.id)
    ends = {url: end_of(url, redirects) for url in redirects}
    walls = {
        url: Reason.OUTAGE if row.outcome in USABLE else str(row.reason)
        for url, row in records.rows.find(run.id, set(ends.values())).items()
        if row.reason in WALLS or row.warning == Warn.BLOCKED
    }
    urls = _stored_among(records, run, [url for url, end in ends.items() if end in walls])
    examples = {walls[ends[url]]: url for url in urls}
    return [
        ReasonCount(Outcome.FAILED, wall, count, examples[wall], "after a redirect")
        for wall, count in Counter(walls[ends[url]] for url in urls).items()
    ]


def _urls_of(records: Records, run: Execution, group: ReasonCount) -> list[str]:
    rows = records.rows.of_execution(
        run.id, reason=group.reason, outcome=group.outcome, most=_MOST_PAGES_LOOKED_AT
    )
    return [row.url for row in rows]


def _usable_in(records: Records, full: Execution, fast: Execution, group: ReasonCount) -> int:
    rows = records.rows.find(full.id, _urls_of(records, fast, group))
    return sum(row.outcome in USABLE for row in rows.values())


def _stored_among(records: Records, run: Execution, urls: list[str]) -> list[str]:
    pages = records.pages.find([(run.crawler.id, url) for url in urls[:_MOST_PAGES_LOOKED_AT]])
    return [url for (_, url), page in pages.items() if page.body]
