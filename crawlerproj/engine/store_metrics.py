"""The metrics that take a question to a store."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prometheus_client.core import GaugeMetricFamily as Gauge

from crawlerproj.control.operations import fleet_health
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.periodic_jobs import COORDINATOR
from crawlerproj.worker.worker import Worker

_EVERY_S = 30
_FIRST_AFTER_S = 1
_ROOM = {
    "redis": fleet_health.room_in_redis,
    "mongodb": fleet_health.room_in_mongodb,
    "content": fleet_health.room_for_content,
    "home": fleet_health.room_at_home,
}


class StoreMetrics:
    """A thread of its own asks the stores, so that a store that hangs cannot fail a scrape."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._latest: list[Any] = []
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def collect(self) -> list[Any]:
        return self._latest

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        wait_s = _FIRST_AFTER_S
        while not self._stopped.wait(wait_s):
            measured = list(self._room())
            with suppress(CrawlerprojError):
                measured += self._backlog()
            self._latest, wait_s = measured, min(2 * wait_s, _EVERY_S)

    def _room(self) -> Iterator[Any]:
        free = Gauge("crawlerproj_store_free_bytes", "Room left in a store.", labels=["store"])
        size = Gauge("crawlerproj_store_size_bytes", "A store's limit or disk.", labels=["store"])
        for store, measure in _ROOM.items():
            with suppress(CrawlerprojError, OSError):
                if room := measure(self._worker.backends):
                    free.add_metric([store], room[0])
                    size.add_metric([store], room[1])
        yield from (free, size)

    def _backlog(self) -> Iterator[Any]:
        """Only the coordinator has these, since they are the same for the whole fleet."""
        backends, session = self._worker.backends, self._worker.session
        overview = backends.with_frontier(Frontier.overview)
        if not session or overview.roles.get(COORDINATOR) != session.id:
            return
        backlog = fleet_health.backlog_of(backends, overview)
        for name, meaning, value in (
            ("due_sites", "Sites that wait for a worker.", backlog.due_sites),
            ("queued_tasks", "Open tasks of running executions.", backlog.queued_tasks),
            ("unprocessed_pages", "Pages that wait for a processor.", backlog.unprocessed_pages),
            ("unprocessed_age_seconds", "Their longest wait.", backlog.unprocessed_age_s),
        ):
            yield Gauge(f"crawlerproj_{name}", meaning, value)
        waits = Gauge("crawlerproj_brand_wait_seconds", "Wait for a slot.", labels=["brand"])
        for brand, wait_s in backlog.brand_waits_s.items():
            waits.add_metric([brand], wait_s)
        yield waits
