"""Computes the figures that clients poll.

Each reads all of an execution's rows, so a figure that was slow to compute is cached.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, Summary, iso
from crawlerproj.core.policy.schedules import schedule_waits
from crawlerproj.stores.backends import Backends

Figure = TypeVar("Figure")
_BUCKETS = 60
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
        duplicates, notices = backends.records.texts.count_hidden(crawler.id)
        stored = backends.records.pages.count_stored(crawler.id)
        return {"stored": stored, "duplicates": duplicates, "notices": notices}

    return _reused(("pages", crawler.id), count)


def timeline(backends: Backends, execution: Execution) -> list[dict[str, object]]:
    """Return how many tasks were recorded in each time bucket of the execution."""
    key = ("timeline", execution.id, execution.state.ended)
    return _reused(key, lambda: _timeline(backends, execution))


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


def _timeline(backends: Backends, execution: Execution) -> list[dict[str, object]]:
    start = execution.created_at
    span_ms = ((execution.ended_at or datetime.now(UTC)) - start) // timedelta(milliseconds=1)
    width_ms = max(span_ms // _BUCKETS + 1, 100)
    counts = [0] * (max(span_ms, 0) // width_ms + 1)
    for bucket, count in backends.records.rows.count_by_time(execution.id, start, width_ms).items():
        # The bucket is clamped because the machines' clocks differ.
        counts[min(max(bucket, 0), len(counts) - 1)] += count
    return [
        {"at": iso(start + timedelta(milliseconds=bucket * width_ms)), "count": count}
        for bucket, count in enumerate(counts)
    ]
