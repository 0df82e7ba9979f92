"""Hands out turns of reading, embedding and sending, by brand first and then by crawler."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Collection
from functools import partial
from queue import Empty, SimpleQueue

from crawlerproj.core.model.alerts import Channel
from crawlerproj.core.policy.turns import CpuLimits, SendLimits, Turn, TurnQueue
from crawlerproj.processing.alerts.outbox import send_alerts
from crawlerproj.processing.backlog import crawlers_to_process, due_for_delivery
from crawlerproj.processing.embedding.progress import due_for_embedding
from crawlerproj.processing.runners import (
    EMBED,
    KINDS,
    READ,
    SUMMARIZE,
    Runners,
    TurnResult,
    failure_of,
)
from crawlerproj.processing.webhooks import deliver
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_FEED = "feed"
_POLL_S = 0.25
_IDLE_POLL_S = 3
_SHORT_TURN_S = 0.1
_REPEAT_A_WARNING_S = 600
_EMBED_WHILE_READING_EVERY_S = 20
_BYTES_LIKE_A_SECOND = 10_000_000  # Large bodies also cost the stores, which all brands share.


class StandingProcessor:
    """Keeps processing through outages. Make it before any thread or connection, and close it."""

    def __init__(self, backends: Backends, *, only: str | None = None) -> None:
        self._backends = backends
        self._only = only
        self._runners = Runners(backends.settings, warns=only is None)
        posts = TurnQueue(SendLimits(per_brand=16, shared=32, most=128))
        self._queues: dict[str, TurnQueue] = {
            READ: TurnQueue(CpuLimits(brands=2, most=6)),
            EMBED: TurnQueue(CpuLimits(brands=1, most=2)),
            SUMMARIZE: TurnQueue(CpuLimits(brands=1, most=2)),
            _FEED: posts,
            Channel.WEBHOOK: posts,
            Channel.EMAIL: TurnQueue(SendLimits(per_brand=2, shared=4, most=8)),
        }
        self._ended: SimpleQueue[tuple[Turn, TurnResult, float]] = SimpleQueue()
        self._brands: dict[str, str] = {}
        self._muted_until: dict[str, float] = {}
        self._read_since: dict[str, float] = {}
        self._busy_at = self._poll_at = time.monotonic()

    def run(self, most_idle_s: float = math.inf) -> None:
        while time.monotonic() - self._busy_at < most_idle_s:
            if (started_at := time.monotonic()) >= self._poll_at:
                self._runners.tend()
                self._warn(failure_of(self._backends, self._find_work))
                now = time.monotonic()
                idle_s = min((now - self._busy_at) / 2, _IDLE_POLL_S)
                self._poll_at = now + max(_POLL_S, idle_s, min(now - started_at, _IDLE_POLL_S))
            self._start_turns()
            with contextlib.suppress(Empty):
                self._end_turn(*self._ended.get(timeout=max(self._poll_at - time.monotonic(), 0)))

    def close(self) -> None:
        self._runners.close()

    def _find_work(self) -> None:
        records = self._backends.records
        unread = crawlers_to_process(records)
        due = [(crawler, READ) for crawler in records.processing.free_among(unread)]
        due += [(crawler, _FEED) for crawler in due_for_delivery(records)]
        due += records.alerts.due()
        if self._only:  # A foreground crawl embeds for itself, when it has ended.
            due = [(crawler, kind) for crawler, kind in due if crawler == self._only]
        else:
            due += [(crawler, EMBED) for crawler in self._to_embed(unread)]
            due += [(crawler, SUMMARIZE) for crawler in records.summaries.due()]
        if unknown := {crawler for crawler, _ in due} - self._brands.keys():
            self._brands |= dict.fromkeys(unknown, "") | records.crawlers.brands_of(unknown)
        turns = [Turn(self._brands[crawler], crawler, kind) for crawler, kind in due]
        for queue in set(self._queues.values()):
            queue.offer((t for t in turns if self._queues[t.kind] is queue), now=time.monotonic())

    def _to_embed(self, unread: Collection[str]) -> list[str]:
        """A crawler's own keywords come first, and its texts may yet change as more are read."""
        now = time.monotonic()
        self._read_since = since = {each: self._read_since.get(each, now) for each in unread}
        due = due_for_embedding(self._backends.records, self._backends.settings)
        return [c for c in due if now - since.get(c, -math.inf) > _EMBED_WHILE_READING_EVERY_S]

    def _start_turns(self) -> None:
        for queue in set(self._queues.values()):
            while turn := queue.start(now=time.monotonic()):
                if turn.kind == EMBED:
                    self._read_since.pop(turn.crawler, None)
                # It is no daemon, so that a message on its way gets its answer before we exit.
                threading.Thread(target=self._take_turn, args=[turn]).start()
            if queue.running:
                self._busy_at = time.monotonic()
                self._poll_at = min(self._poll_at, self._busy_at + _POLL_S)

    def _take_turn(self, turn: Turn) -> None:
        backends, started_at, result = self._backends, time.monotonic(), TurnResult()
        try:
            if turn.kind in KINDS:
                result = self._runners.run(turn)
            elif turn.kind == _FEED:
                result = TurnResult(failure_of(backends, partial(deliver, backends, turn.crawler)))
            else:
                send = partial(send_alerts, backends, turn.crawler, Channel(turn.kind))
                result = TurnResult(failure_of(backends, send))
        finally:
            self._ended.put((turn, result, time.monotonic() - started_at))

    def _end_turn(self, turn: Turn, result: TurnResult, lasted_s: float) -> None:
        queue, now = self._queues[turn.kind], time.monotonic()
        queue.end(turn, now=now, extra_s=result.bytes_read / _BYTES_LIKE_A_SECOND)
        self._warn(result.failure)
        # The crawler may deserve the next turn too. Looking costs as much as a short turn does.
        is_worth_a_look = lasted_s > _SHORT_TURN_S or not queue.waiting
        if turn.kind in KINDS and is_worth_a_look and not result.failure:
            self._poll_at = now

    def _warn(self, failure: str | None) -> None:
        if failure and time.monotonic() >= self._muted_until.get(failure, 0):
            self._muted_until[failure] = time.monotonic() + _REPEAT_A_WARNING_S
            logger.warning("%s. It will be tried again; nothing is lost.", failure)
