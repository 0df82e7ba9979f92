"""Queues one short email after a run that changed something."""

from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.alerts import Alert, AlertKind, Condition, messages_for
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.stores.records.mongo_records import Records

_BETWEEN_PASSES = timedelta(hours=1)
_MOST_PASSES = 500
_CHANGES = (Outcome.NEW, Outcome.CHANGED, Outcome.REMOVED)


def announce_changes(records: Records, crawler: Crawler, execution: Execution) -> None:
    """Queue the email, if it is asked for. Safe to repeat.

    A fast pass sends none within an hour of the last, and the next email counts its changes too.
    """
    alerts, now = crawler.options.alerts, datetime.now(UTC)
    if not (alerts and alerts.changes):
        return
    runs = [execution]
    if last := records.alerts.latest(crawler.id, AlertKind.CHANGES):
        quiet_until = last.opened_at + _BETWEEN_PASSES
        if execution.is_fast and now < quiet_until:
            return
        told = int(last.condition.subject)
        untold = min(execution.serial, told + _MOST_PASSES)
        passes = records.executions.newest(crawler, "fast", before=untold, most=_MOST_PASSES)
        runs += [each for each in passes if each.serial > told]
    found = _counts(records, runs)
    if counts := [f"{noun}: {said}." for noun, said in found.items() if said]:
        path = f"crawlers/{crawler.name}/changes" + ("" if found["Records"] else "/pages")
        condition = Condition(AlertKind.CHANGES, str(execution.serial), " ".join(counts), path)
        messages = messages_for(alerts, condition.kind, now)
        records.alerts.add(crawler.id, Alert(execution.id, condition, now, now, messages))


def _counts(records: Records, runs: list[Execution]) -> dict[str, str]:
    """Return what these runs changed, for each kind of thing."""
    tallies = [records.summary(run).tally for run in runs]
    pages = {str(each): sum(tally.counts[each] for tally in tallies) for each in _CHANGES}
    ids = [run.id for run in runs] if any(pages.values()) else []
    entities = records.changes.count_entities(runs[0].crawler.id, ids) if ids else {}
    return {"Records": _listed({k: entities.get(k, 0) for k in pages}), "Pages": _listed(pages)}


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
