"""Processes, embeds and sends for one crawler in the foreground, until it has caught up."""

import contextlib
import math
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime

from crawlerproj.core.model.alerts import Channel
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.processing.alerts.outbox import send_alerts
from crawlerproj.processing.backlog import crawlers_to_process
from crawlerproj.processing.embedding.model_choice import loaded_model
from crawlerproj.processing.embedding.progress import pages_to_embed
from crawlerproj.processing.processor import Processor
from crawlerproj.processing.webhooks import deliver
from crawlerproj.stores.backends import Backends

_DELIVERY_WAIT_S = 10
_EMBEDDING_TURN_S = 4
_MOST_THREADS = 8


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
        seconds = max(min(deadline - time.monotonic(), _EMBEDDING_TURN_S), 0)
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
