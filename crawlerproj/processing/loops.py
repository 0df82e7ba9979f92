"""Runs the processor, either continuously or until one crawler has caught up."""

import contextlib
import logging
import math
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from crawlerproj.core.model.alerts import Channel
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.processing.alerts.outbox import send_alerts
from crawlerproj.processing.backlog import crawlers_to_process, due_for_delivery, due_for_processing
from crawlerproj.processing.embedding.model_choice import loaded_model
from crawlerproj.processing.embedding.progress import due_for_embedding, pages_to_embed
from crawlerproj.processing.processor import Processor
from crawlerproj.processing.summaries.child_summarizer import ChildSummarizer
from crawlerproj.processing.webhooks import deliver
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_POLL_S = 0.5
_IDLE_POLL_S = 3
_WEBHOOKS_AT_ONCE = 16
_EMAILS_AT_ONCE = 4
_DELIVERY_WAIT_S = 10
_REPEAT_A_WARNING_S = 600
_EMBEDDING_TURN_S = 2
_EMBED_WHILE_BUSY_EVERY_S = 20
_MOST_THREADS = 8


class StandingProcessor:
    """Keeps processing through outages. Messages are sent in threads, so they delay nothing."""

    def __init__(self, backends: Backends, *, only: str | None = None) -> None:
        self._backends = backends
        self._only = only
        self._processor = Processor(backends, warns=only is None)
        self._summarizer = ChildSummarizer(backends)
        self._summarizing = False
        # Each channel has its own threads, so that a server that hangs holds up no other kind.
        self._senders = {
            Channel.WEBHOOK: ThreadPoolExecutor(_WEBHOOKS_AT_ONCE),
            Channel.EMAIL: ThreadPoolExecutor(_EMAILS_AT_ONCE),
        }
        self._sending: dict[tuple[str, str], Future[None]] = {}
        self._muted_until: dict[str, float] = {}
        self._busy_at = self._embedded_at = time.monotonic()
        self._brands: dict[str, str] = {}
        self._brand_served_at: dict[str, float] = {}

    def run(self, most_idle_s: float = math.inf) -> None:
        try:
            while (
                self._sending or self._summarizing or time.monotonic() - self._busy_at < most_idle_s
            ):
                started_at = time.monotonic()
                self._attempt(self._round)
                if self._busy_at < started_at:
                    idle_s = 0 if self._sending else started_at - self._busy_at
                    time.sleep(min(max(idle_s / 2, _POLL_S), _IDLE_POLL_S))
        finally:
            for senders in self._senders.values():
                senders.shutdown(wait=False, cancel_futures=True)
            self._processor.close()
            self._summarizer.close()

    def _round(self) -> None:
        backends = self._backends
        self._sending = {name: job for name, job in self._sending.items() if not job.done()}
        for crawler in due_for_delivery(backends.records):
            self._send(crawler, "feed", Channel.WEBHOOK, partial(deliver, backends, crawler))
        for crawler, channel in backends.records.alerts.due():
            self._send(crawler, channel, channel, partial(send_alerts, backends, crawler, channel))
        due = [each for each in due_for_processing(backends.records) if self._only in (None, each)]
        for crawler in due:
            self._attempt(partial(self._processor.step, crawler))
            self._busy_at = time.monotonic()
        self._summarizing = self._only is None and self._summarizer.keep_going()
        # Keywords come first. A foreground crawl embeds for itself, when it has ended.
        is_overdue = time.monotonic() - self._embedded_at > _EMBED_WHILE_BUSY_EVERY_S
        if self._only is None and (is_overdue or not due):
            self._embed()

    def _send(self, crawler: str, what: str, channel: Channel, job: Callable[[], object]) -> None:
        if self._only in (None, crawler) and (crawler, what) not in self._sending:
            self._sending[crawler, what] = self._senders[channel].submit(self._attempt, job)

    def _embed(self) -> None:
        """Give a turn to the brand that has waited longest, and to its crawler that has."""
        backends = self._backends
        if due := due_for_embedding(backends.records, backends.settings):
            from crawlerproj.processing.embedding.embedder import embed_for_a_while

            crawler = min(due, key=lambda each: self._brand_served_at.get(self._brand_of(each), 0))
            self._brand_served_at[self._brand_of(crawler)] = time.monotonic()
            if embed_for_a_while(backends, crawler, _EMBEDDING_TURN_S, threads=1):
                self._busy_at = time.monotonic()
        self._embedded_at = time.monotonic()

    def _brand_of(self, crawler: str) -> str:
        if crawler not in self._brands:
            found = self._backends.records.crawlers.with_id(crawler)
            self._brands[crawler] = found.brand if found else ""
        return self._brands[crawler]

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


def catch_up(
    backends: Backends,
    crawler: Crawler,
    on_progress: Callable[[], None],
    deadline: float = math.inf,
) -> bool:
    """Process the crawler, waiting for any process that holds it. Return whether all is done."""
    records = backends.records
    with contextlib.closing(Processor(backends)) as processor:
        records.processing.end_cooldown(crawler.id)
        stepped = False  # Only a step notices that the crawler's options have changed.
        while not stepped or crawler.id in crawlers_to_process(records):
            if time.monotonic() > deadline:
                return False
            on_progress()
            if processor.step(crawler.id):
                stepped = True
            else:
                time.sleep(0.1)
    return True


def embed_now(
    backends: Backends, crawler: Crawler, most_s: float, on_progress: Callable[[int], None]
) -> int:
    """Embed the crawler's texts for at most about this long. Return how many pages are left."""
    records, settings, deadline = backends.records, backends.settings, time.monotonic() + most_s
    threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    records.embedding.end_cooldown(crawler.id)
    while (left := pages_to_embed(records, settings, crawler.id)) and time.monotonic() < deadline:
        if loaded_model(settings) is None:
            return 0
        from crawlerproj.processing.embedding.embedder import embed_for_a_while

        on_progress(left)
        seconds = max(min(deadline - time.monotonic(), 2 * _EMBEDDING_TURN_S), 0)
        if not embed_for_a_while(backends, crawler.id, seconds, threads=threads):
            time.sleep(0.2)
    return left


def deliver_now(backends: Backends, crawler: Crawler) -> str | None:
    """Deliver the pending changes for a short while. Return the reason if some are left."""
    records, failure = backends.records, None
    records.deliveries.end_cooldown(crawler.id)
    deadline, first = time.monotonic() + _DELIVERY_WAIT_S, 0
    while pending := records.changes.undelivered(crawler.id, 1):
        if pending[0].id != first:
            deadline, first = time.monotonic() + _DELIVERY_WAIT_S, pending[0].id
        state = records.deliveries.state(crawler.id)
        wait_s = (state["until"] - datetime.now(UTC)).total_seconds() if state else 0
        wait_s = min(wait_s, 0.1) if state.get("holder") else wait_s
        if time.monotonic() + max(wait_s, 0) > deadline:
            return failure or f"The webhook of {crawler.name} has not taken everything yet"
        time.sleep(max(wait_s, 0))
        failure = deliver(backends, crawler.id) or failure
    return None


def send_alerts_now(backends: Backends, crawler: Crawler, channel: Channel) -> str | None:
    """Send the waiting alerts for a short while. Return the reason if some are left."""
    alerts, failure = backends.records.alerts, None
    can_send = channel is not Channel.EMAIL or backends.settings.smtp_url
    deadline = time.monotonic() + (_DELIVERY_WAIT_S if can_send else 0)
    alerts.end_waits(crawler.id)
    while alerts.waiting(crawler.id, channel):
        failure = send_alerts(backends, crawler.id, channel) or failure
        if not (times := [m.due_at for _, m in alerts.waiting(crawler.id, channel) if m.due_at]):
            break
        wait_s = max((min(times) - datetime.now(UTC)).total_seconds(), 0.1)
        if time.monotonic() + wait_s > deadline:
            return failure or f"Not all alerts of {crawler.name} are sent yet"
        time.sleep(wait_s)
    return None
