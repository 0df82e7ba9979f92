"""Computes the figures that clients poll.

Each reads all of an execution's rows, so a figure that was slow to compute is cached.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, Summary, iso
from crawlerproj.core.policy.schedules import schedule_waits
from crawlerproj.processing.summaries.page_summary import PageSummary, summary_of
from crawlerproj.processing.summaries.small_figures import count_hidden, timeline_of
from crawlerproj.stores.backends import Backends

Figure = TypeVar("Figure")
_SLOW_S = 0.25
_REUSED_FOR = 10  # A slow figure is cached for this many times as long as it took.
_recent: dict[object, tuple[float, Any]] = {}


def recent_summary(backends: Backends, execution: Execution) -> dict[str, object]:
    key = ("tally", execution.id, execution.state.ended)
    tally = execution.tally or _reused(key, lambda: backends.records.tally(execution.id))
    return Summary(execution, tally).as_json()


def crawler_status(backends: Backends, crawler: Crawler) -> dict[str, object]:
    """Return what changes about a crawler without an edit."""
    latest = backends.records.executions.latest(crawler)
    turn = backends.records.crawlers.next_scheduled_time(crawler)
    return {
        "next_run": turn and iso(turn),
        "schedule_waits": schedule_waits(turn, latest, datetime.now(UTC)),
        "latest": latest and recent_summary(backends, latest),
    }


def page_counts(backends: Backends, crawler: Crawler) -> dict[str, int]:
    """Count the stored pages, and those of them that search and exports leave out."""

    def count() -> dict[str, int]:
        duplicates, notices = count_hidden(records := backends.records, crawler)
        summary = PageSummary.find(records, crawler)
        stored = summary.count_stored() if summary else records.pages.count_stored(crawler.id)
        return {"stored": stored, "duplicates": duplicates, "notices": notices}

    return _reused(("pages", crawler.id), count)


def timeline(backends: Backends, execution: Execution) -> list[dict[str, object]]:
    """Return how many tasks were recorded in each time bucket of the execution."""
    if summary := summary_of(backends.records, execution):
        return list(summary.part("timeline"))
    key = ("timeline", execution.id, execution.state.ended)
    return _reused(key, lambda: timeline_of(backends.records, execution))


def _reused(key: object, compute: Callable[[], Figure]) -> Figure:
    started = time.monotonic()
    for old, (until, _) in _recent.copy().items():
        if until < started:
            _recent.pop(old, None)
    kept = _recent.get(key)
    figure: Figure = kept[1] if kept else compute()
    if not kept and (took_s := time.monotonic() - started) > _SLOW_S:
        _recent[key] = time.monotonic() + _REUSED_FOR * took_s, figure
    return figure
