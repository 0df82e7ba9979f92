"""Figures that are small, but take a reading of all rows or all texts."""

from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, iso
from crawlerproj.stores.records.mongo_records import Records

_TEXTS = "texts"
_BUCKETS = 60


def timeline_of(records: Records, execution: Execution) -> list[dict[str, object]]:
    """Return how many tasks were recorded in each time bucket of the execution."""
    start = execution.created_at
    span_ms = ((execution.ended_at or datetime.now(UTC)) - start) // timedelta(milliseconds=1)
    width_ms = max(span_ms // _BUCKETS + 1, 100)
    counts = [0] * (max(span_ms, 0) // width_ms + 1)
    for bucket, count in records.rows.count_by_time(execution.id, start, width_ms).items():
        # The bucket is clamped because the machines' clocks differ.
        counts[min(max(bucket, 0), len(counts) - 1)] += count
    return [
        {"at": iso(start + timedelta(milliseconds=bucket * width_ms)), "count": count}
        for bucket, count in enumerate(counts)
    ]


def count_hidden(records: Records, crawler: Crawler) -> tuple[int, int]:
    """Count the duplicates and the notices. Only the texts since the summary are read."""
    stored = records.summaries.find(crawler.id, _TEXTS)
    seq = stored.facts["seq"] if stored else 0
    hidden: dict[str, bool | None] = dict(stored.part("hidden")) if stored else {}
    hidden |= records.texts.hidden_after(crawler.id, seq)
    is_notice = list(hidden.values())
    return is_notice.count(False), is_notice.count(True)


def summarize_texts(records: Records, crawler: Crawler) -> None:
    seq, stored = records.texts.last_seq(crawler.id), records.summaries.find(crawler.id, _TEXTS)
    if not (stored and stored.facts["seq"] == seq):
        hidden = list(records.texts.hidden_after(crawler.id, 0).items())
        records.summaries.save(crawler.id, _TEXTS, {"seq": seq}, [("hidden", hidden)])
