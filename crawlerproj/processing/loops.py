"""Runs the processor, either continuously or until one crawler has caught up."""

import contextlib
import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.processing.backlog import crawlers_to_process, due_for_delivery, due_for_processing
from crawlerproj.processing.processor import Processor
from crawlerproj.processing.webhooks import deliver
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_POLL_S = 0.5
_IDLE_POLL_S = 3
_WEBHOOKS_AT_ONCE = 16
_WEBHOOK_WAIT_S = 10
_REPEAT_A_WARNING_S = 600


class StandingProcessor:
    """Keeps processing through outages. Webhooks are sent in threads, so they delay nothing."""

    def __init__(self, backends: Backends, *, only: str | None = None) -> None:
        self._backends = backends
        self._only = only
        self._processor = Processor(backends, warns=only is None)
        self._senders = ThreadPoolExecutor(_WEBHOOKS_AT_ONCE)
        self._sending: dict[str, Future[None]] = {}
        self._muted_until: dict[str, float] = {}
        self._busy_at = time.monotonic()

    def run(self, most_idle_s: float = math.inf) -> None:
        try:
            while self._sending or time.monotonic() - self._busy_at < most_idle_s:
                started_at = time.monotonic()
                self._attempt(self._round)
                if self._busy_at < started_at:
                    idle_s = 0 if self._sending else started_at - self._busy_at
                    time.sleep(min(max(idle_s / 2, _POLL_S), _IDLE_POLL_S))
        finally:
            self._senders.shutdown(wait=False, cancel_futures=True)
            self._processor.close()

    def _round(self) -> None:
        backends = self._backends
        self._sending = {name: job for name, job in self._sending.items() if not job.done()}
        for crawler in due_for_delivery(backends.records):
            if self._only in (None, crawler) and crawler not in self._sending:
                job = partial(deliver, backends, crawler)
                self._sending[crawler] = self._senders.submit(self._attempt, job)
        for crawler in due_for_processing(backends.records):
            if self._only in (None, crawler):
                self._attempt(partial(self._processor.step, crawler))
                self._busy_at = time.monotonic()

    def _attempt(self, job: Callable[[], object]) -> None:
        try:
            failure = job()
        except CrawlerprojError as error:
            failure = str(error).rstrip(".")
            with contextlib.suppress(CrawlerprojError):
                self._backends.revive()
        except Exception as error:
            failure = f"The processor failed ({error!r:.200})"
        if isinstance(failure, str) and time.monotonic() >= self._muted_until.get(failure, 0):
            self._muted_until[failure] = time.monotonic() + _REPEAT_A_WARNING_S
            logger.warning("%s. It will be tried again; nothing is lost.", failure)


def catch_up(backends: Backends, crawler: Crawler, on_progress: Callable[[], None]) -> None:
    """Process the crawler until nothing is left, waiting for any other process that holds it."""
    records = backends.records
    with contextlib.closing(Processor(backends)) as processor:
        records.processing.end_cooldown(crawler.id)
        stepped = False  # Only a step notices that the crawler's options have changed.
        while not stepped or crawler.id in crawlers_to_process(records):
            on_progress()
            if processor.step(crawler.id):
                stepped = True
            else:
                time.sleep(0.1)


def deliver_now(backends: Backends, crawler: Crawler) -> str | None:
    """Deliver the pending changes for a short while. Return the reason if some are left."""
    records, failure = backends.records, None
    records.deliveries.end_cooldown(crawler.id)
    deadline, first = time.monotonic() + _WEBHOOK_WAIT_S, 0
    while pending := records.changes.undelivered(crawler.id, 1):
        if pending[0].id != first:
            deadline, first = time.monotonic() + _WEBHOOK_WAIT_S, pending[0].id
        state = records.deliveries.state(crawler.id)
        wait_s = (state["until"] - datetime.now(UTC)).total_seconds() if state else 0
        wait_s = min(wait_s, 0.1) if state.get("holder") else wait_s
        if time.monotonic() + max(wait_s, 0) > deadline:
            return failure or f"The webhook of {crawler.name} has not taken everything yet"
        time.sleep(max(wait_s, 0))
        failure = deliver(backends, crawler.id) or failure
    return None
