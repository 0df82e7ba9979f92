"""Serves this process's Prometheus metrics, if METRICS_PORT is set."""

from collections.abc import Iterator
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.model.errors import Store, Unavailable
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.policy.pace import SLOW_DOWN_STATUSES
from crawlerproj.worker.assignment import worker_of
from crawlerproj.worker.worker import Worker


class Metrics:
    """It reads what is counted anyway when it is asked, so a page costs nothing more."""

    def __init__(self, crawler: Crawler, worker: Worker) -> None:
        self._stats = crawler.stats
        self._worker = worker

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        worker = worker_of(crawler)
        settings = worker.backends.settings
        if worker.state.done or settings.metrics_port is None:
            raise NotConfigured
        from prometheus_client import CollectorRegistry, start_http_server

        from crawlerproj.engine.store_metrics import StoreMetrics

        metrics, registry = cls(crawler, worker), CollectorRegistry()
        registry.register(metrics)
        try:
            server, _ = start_http_server(settings.metrics_port, settings.metrics_address, registry)
        except OSError as error:
            place = f"{settings.metrics_address}:{settings.metrics_port}"
            raise Unavailable(
                f"cannot listen on {place} (METRICS_PORT): {error.strerror}"
            ) from error
        registry.register(of_stores := StoreMetrics(worker))
        crawler.signals.connect(of_stores.stop, signals.engine_stopped)
        crawler.signals.connect(server.shutdown, signals.engine_stopped)
        return metrics

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily as Counter
        from prometheus_client.core import GaugeMetricFamily as Gauge
        from prometheus_client.core import SummaryMetricFamily as Summary

        pages = Counter("crawlerproj_pages", "Tasks finished, by outcome.", labels=["outcome"])
        for outcome in Outcome:
            pages.add_metric([outcome], self._stats.get_value(f"tasks/{outcome}", 0))
        backoffs = Counter("crawlerproj_backoffs", "Times a site was paused.", labels=["status"])
        for status in sorted(SLOW_DOWN_STATUSES):
            backoffs.add_metric([str(status)], self._stats.get_value(f"backoff/{status}", 0))
        yield from (pages, backoffs)

        sink, session = self._worker.sink, self._worker.session
        yield Summary(
            "crawlerproj_flush_seconds",
            "Time to store a batch.",
            sink.flushes,
            sink.flush_s,
        )
        yield Gauge(
            "crawlerproj_outage", "1 while a store fails.", int(bool(self._worker.outages.message))
        )
        outages = Gauge("crawlerproj_store_outage", "1 while this store fails.", labels=["store"])
        failing = {_label_of(store) for store in self._worker.outages.stores}
        for label in sorted({_label_of(store) for store in Store}):
            outages.add_metric([label], label in failing)
        yield outages
        is_current = bool(session and session.dispatcher.holds_leases())
        yield Gauge("crawlerproj_heartbeat_ok", "1 while its leases are renewed.", is_current)
        if session:
            age_s = session.leases.queue_age_s
            yield Gauge(
                "crawlerproj_queue_age_seconds", "Longest wait of a due site for a worker.", age_s
            )
            yield Gauge("crawlerproj_open_requests", "Slots in use.", session.dispatcher.open)
            yield Gauge("crawlerproj_leased_sites", "Sites held.", len(session.dispatcher.sites))


def _label_of(store: Store) -> str:
    return Store.OTHER if store is Store.AUTOSCALING else store
