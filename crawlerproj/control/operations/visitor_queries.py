"""Reads the log of what a crawler's visitors searched for."""

from datetime import UTC, datetime, timedelta
from typing import Any

from crawlerproj.control.operations.conflicts import BadField
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.stores.backends import Backends

MOST_QUERIES = 1000


def frequent_queries(
    backends: Backends,
    crawler: Crawler,
    *,
    limit: int,
    days: int | None = None,
    found_nothing: bool = False,
) -> list[dict[str, Any]]:
    """Return the most frequent queries, or only those whose latest search found nothing."""
    if not 1 <= limit <= MOST_QUERIES:
        raise BadField("limit", f"must be from 1 to {MOST_QUERIES:,}")
    if days is not None and days < 1:
        raise BadField("days", "must be 1 or more")
    kept = backends.settings.keep_queries_days
    since = datetime.now(UTC).date() - timedelta(min(days or kept, kept) - 1)
    queries = backends.records.queries
    return queries.most_frequent(crawler.id, since, limit, found_nothing=found_nothing)
