"""The processor's loops: for all crawlers without end, and for one until it has caught up."""

import contextlib
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from crawlerproj.backends import Backends
from crawlerproj.model.crawler import Crawler
from crawlerproj.model.errors import CrawlerprojError
from crawlerproj.processing.processor import Processor
from crawlerproj.processing.waiting import crawlers_to_process, due_for_delivery, due_for_processing
from crawlerproj.processing.webhooks import deliver

logger = logging.getLogger(__name__)
_LOOK_EVERY_S = 0.5
_WEBHOOKS_AT_ONCE = 16
_PATIENCE_WITH_A_WEBHOOK_S = 10
_REPEAT_A_WARNING_S = 600


def serve(backends: Backends, *, only: str | None = None, most_idle_s: float | None = None) -> None:
    """It outlasts any outage. Webhooks go in threads, so a slow one holds up nothing."""
    processor, senders = Processor(backends, warns=only is None), ThreadPoolExecutor(_WEBHOOKS_AT_ONCE)
    sending: dict[str, Future[None]] = {}
    warned_at: dict[str, float] = {}

    def attempt(job: Callable[[], object]) -> None:
        try:
            trouble = job()
        except CrawlerprojError as error:
            trouble = str(error).rstrip(".")
            with contextlib.suppress(CrawlerprojError):
                backends.revive()
        except Exception as error:
            trouble = f"The processor failed ({error!r:.200})"
        now = time.monotonic()
        if isinstance(trouble, str) and now >= warned_at.get(trouble, now - _REPEAT_A_WARNING_S) + _REPEAT_A_WARNING_S:
            warned_at[trouble] = now
            logger.warning("%s. It will be tried again; nothing is lost.", trouble)

    def one_round() -> None:
        nonlocal busy_at
        for crawler in due_for_delivery(backends.records):
            if only in (None, crawler) and crawler not in sending:
                sending[crawler] = senders.submit(attempt, partial(deliver, backends, crawler))
        for crawler in due_for_processing(backends.records):
            if only in (None, crawler):
                attempt(partial(processor.step, crawler))
                busy_at = time.monotonic()

    busy_at = time.monotonic()
    try:
        while sending or most_idle_s is None or time.monotonic() - busy_at < most_idle_s:
            started_at = time.monotonic()
            attempt(one_round)
            for crawler in [crawler for crawler, future in sending.items() if future.done()]:
                del sending[crawler]
            if busy_at < started_at:
                time.sleep(_LOOK_EVERY_S)
    finally:
        senders.shutdown(wait=False, cancel_futures=True)
        processor.close()


def catch_up(backends: Backends, crawler: Crawler, on_progress: Callable[[], None]) -> None:
    """Also waits for another process that has the crawler."""
    records = backends.records
    with contextlib.closing(Processor(backends)) as processor:
        records.processing.end_rest(crawler.id)
        while crawler.id in crawlers_to_process(records):
            on_progress()
            if not processor.step(crawler.id):
                time.sleep(0.1)


def deliver_now(backends: Backends, crawler: Crawler) -> str | None:
    """Try for a short while, and return why something is left."""
    records, trouble = backends.records, None
    records.deliveries.end_rest(crawler.id)
    deadline, first = time.monotonic() + _PATIENCE_WITH_A_WEBHOOK_S, 0
    while pending := records.changes.undelivered(crawler.id, 1):
        if pending[0].id != first:
            deadline, first = time.monotonic() + _PATIENCE_WITH_A_WEBHOOK_S, pending[0].id
        state = records.deliveries.state(crawler.id)
        wait_s = (state["until"] - datetime.now(UTC)).total_seconds() if state else 0
        wait_s = min(wait_s, 0.1) if state.get("holder") else wait_s
        if time.monotonic() + max(wait_s, 0) > deadline:
            return trouble or f"The webhook of {crawler.name} has not taken everything yet"
        time.sleep(max(wait_s, 0))
        trouble = deliver(backends, crawler.id) or trouble
    return None
