"""Measures what an operator's alerts rest on: backlogs, waiting brands and room in the stores."""

import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from crawlerproj.core.model.execution import State
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.messages import ExecutionStatus, Overview
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.records.content_store import FolderStore

MOST_BRANDS = 10
_AT_ONCE = 100  # Redis serves nobody else while it describes them.


@dataclass(frozen=True, slots=True)
class Backlog:
    due_sites: int
    queued_tasks: int
    unprocessed_pages: int
    unprocessed_age_s: float
    brand_waits_s: dict[str, float]


def backlog_of(backends: Backends, overview: Overview) -> Backlog:
    records = backends.records

    async def running(frontier: Frontier) -> list[ExecutionStatus]:
        statuses: list[ExecutionStatus] = []
        after = ""
        while True:
            states, after = records.executions.unfinished(after, _AT_ONCE)
            wanted = [each for each, state in states.items() if state is not State.PAUSED]
            statuses += await frontier.statuses(wanted)
            if not after:
                return statuses

    statuses = backends.with_frontier(running)
    pages, since = records.marks.backlog()
    busy = {execution for worker in overview.workers for execution in worker.open_by_execution}
    return Backlog(
        overview.due_sites,
        sum(status.open for status in statuses),
        pages,
        max(time.time() - since.timestamp(), 0) if since else 0,
        brand_waits(statuses, busy, overview.now),
    )


def brand_waits(
    statuses: Iterable[ExecutionStatus], busy: Collection[str], now: float
) -> dict[str, float]:
    """Return how long the longest waiting brands have had work due, and none of it under way."""
    by_brand: defaultdict[str, list[ExecutionStatus]] = defaultdict(list)
    for status in statuses:
        by_brand[status.brand].append(status)
    waits = {}
    for brand, own in by_brand.items():
        due = [s.next_due for s in own if s.due_sites and not (s.needs_spider or s.attached)]
        if due and not any(status.execution in busy for status in own):
            waits[brand] = max(now - max(min(due), *(status.served_at for status in own)), 0)
    return dict(sorted(waits.items(), key=lambda wait: -wait[1])[:MOST_BRANDS])


def room_in_redis(backends: Backends) -> tuple[int, int] | None:
    """Return the free bytes and all bytes, as the next two do. None means no known limit."""
    used, limit = backends.with_frontier(Frontier.memory)
    return (max(limit - used, 0), limit) if limit else None


def room_in_mongodb(backends: Backends) -> tuple[int, int] | None:
    return backends.records.disk_space()


def room_for_content(backends: Backends) -> tuple[int, int] | None:
    return _room_in(backends.store.name) if isinstance(backends.store, FolderStore) else None


def room_at_home(backends: Backends) -> tuple[int, int] | None:
    return _room_in(str(backends.settings.home))


def _room_in(folder: str) -> tuple[int, int]:
    usage = shutil.disk_usage(folder)
    return usage.free, usage.total
