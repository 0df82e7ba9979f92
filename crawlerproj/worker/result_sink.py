"""Buffers results, flushes them in batches, and only then lets their tasks be acknowledged."""

import time
from asyncio import to_thread
from collections.abc import Callable
from dataclasses import dataclass, field

from crawlerproj.core.model.errors import Store, Unavailable
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import Page
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.messages import SavedSite
from crawlerproj.stores.records.batch_writer import Batch, Result
from crawlerproj.stores.records.signals import CrawlerOrigin
from crawlerproj.worker.background import Wakeup
from crawlerproj.worker.outages import OutageTracker
from crawlerproj.worker.outbox import Outbox
from crawlerproj.worker.queues import SiteQueue

_FLUSH_AT_RESULTS = 2000
_FULL_AT_RESULTS = 3 * _FLUSH_AT_RESULTS
_FULL_AT_PACKS = 6
_BYTES_PER_LINK = 16  # Links take memory too, though most are shared between pages.


class Acknowledgement:
    """Stands for a task whose result waits to be stored. Redis learns of it only through `send`."""

    def __init__(self, queue: SiteQueue, task: Task, needs_redis: Wakeup) -> None:
        self._queue = queue
        self._task = task
        self._needs_redis = needs_redis
        queue.state.unflushed += 1
        queue.state.in_callbacks += 1

    def note_result(self) -> None:
        self._queue.state.in_callbacks -= 1

    def withdraw(self) -> None:
        """Give the task back without a result, so that it runs again."""
        self.note_result()
        self._queue.state.unflushed -= 1
        self._queue.give_back(self._task)
        self._needs_redis.set()

    def send(self, recorded: Page, *, is_ours: bool) -> None:
        state = self._queue.state
        if not is_ours and self._task.is_page:
            # Another worker's result was there first, and it may have other links.
            state.links += state.admission.tasks_after(recorded)
        state.unflushed -= 1
        self._queue.acknowledge(self._task, failed=recorded.row.outcome is Outcome.FAILED)
        self._needs_redis.set()


@dataclass(slots=True)
class _PendingPack:
    """Holds one execution's results, which will share a pack."""

    due_at: float
    size: int = 0
    entries: list[tuple[Result, Page, Acknowledgement]] = field(default_factory=list)


class ResultSink:
    def __init__(
        self,
        backends: Backends,
        outages: OutageTracker,
        on_room: Callable[[], None],
        outbox: Outbox | None = None,
    ) -> None:
        self._outbox = outbox
        self._backends = backends
        self._settings = backends.settings
        self._outages = outages
        self._on_room = on_room
        self._packs: dict[str, _PendingPack] = {}
        self._robots: dict[CrawlerOrigin, RobotsRules] = {}
        self._waits: dict[str, SavedSite] = {}
        self._wakeup = Wakeup()
        self._size = self._count = 0
        self.flushes, self.flush_s = 0, 0.0
        self._failing = self._closing = False

    @property
    def full(self) -> bool:
        """Tell whether fetching has to wait for a flush."""
        most_bytes = _FULL_AT_PACKS * self._settings.pack_bytes
        return self._failing or self._size >= most_bytes or self._count >= _FULL_AT_RESULTS

    def has_backlog(self) -> bool:
        """Tell whether so much awaits a flush that large bodies should stay on disk."""
        return self.full or self._size >= 4 * self._settings.pack_bytes

    def add(self, result: Result, acknowledgement: Acknowledgement, record_bytes: int = 0) -> None:
        """Store the result with the next flush, and send the acknowledgement after that."""
        acknowledgement.note_result()
        pending = self._packs.get(result.execution.id)
        if pending is None:
            pending = _PendingPack(time.monotonic() + self._settings.flush_seconds)
            self._packs[result.execution.id] = pending
            self._wakeup.set()
        size = record_bytes + _BYTES_PER_LINK * len(result.page.links_to_follow())
        size += sum(map(len, result.items.items)) if result.items else 0
        pending.entries.append((result, result.page, acknowledgement))
        pending.size += size
        self._size += size
        self._count += 1
        if pending.size >= self._settings.pack_bytes or len(pending.entries) >= _FLUSH_AT_RESULTS:
            self.flush_soon(result.execution.id)
        elif self.full:
            self._wakeup.set()

    def add_robots(self, origin: CrawlerOrigin, rules: RobotsRules) -> None:
        """Store an origin's rules and signals with the next flush, ahead of any of its pages."""
        self._robots[origin] = rules

    def add_wait(self, site: SavedSite) -> None:
        """Store at once that a site has asked for a long wait."""
        self._waits[site.site] = site
        self._wakeup.set()

    def flush_soon(self, execution: str) -> None:
        if pending := self._packs.get(execution):
            pending.due_at = 0
            self._wakeup.set()

    def close(self) -> None:
        """Let `run` flush what is left and return. What cannot be stored stays unacknowledged."""
        self._closing = True
        self._wakeup.set()

    async def run(self) -> None:
        while self._packs or self._waits or not self._closing:
            now = time.monotonic()
            at_once = self._closing or self.full
            due = [
                name for name, pending in self._packs.items() if at_once or pending.due_at <= now
            ]
            if due or self._waits:
                if not await self._flush([self._packs.pop(name) for name in due]):
                    return
            else:
                await self._wakeup.wait(
                    min((p.due_at - now for p in self._packs.values()), default=None)
                )

    async def _flush(self, packs: list[_PendingPack]) -> bool:
        entries = [entry for pending in packs for entry in pending.entries]
        batch = Batch([result for result, _, _ in entries])
        robots, self._robots = self._robots, {}
        signals = {origin: rules.signals for origin, rules in robots.items()}
        waits, self._waits = list(self._waits.values()), {}
        started = time.monotonic()
        while True:
            try:
                with self._outages.asking(
                    "MongoDB or the content store", Store.MONGODB, Store.CONTENT
                ):
                    if not self._closing:  # The reserve is there to take the last results.
                        await to_thread(self._backends.check_room)
                    if self._outbox:  # A task with a row never yields its requests again.
                        await self._outbox.save()
                    if waits:
                        await to_thread(self._backends.records.site_waits.save, waits)
                    if robots:
                        await to_thread(self._backends.records.robots.save, robots)
                        await to_thread(self._backends.records.signals.save, signals)
                    if entries:
                        await to_thread(batch.write, self._backends.records, self._backends.store)
                break
            except Unavailable as error:
                self._failing = True
                if self._closing:
                    self._outages.report("storing", error)
                    return False
                await self._outages.wait_and_retry("storing", error)
        self._outages.clear("storing")
        self.flushes, self.flush_s = self.flushes + 1, self.flush_s + time.monotonic() - started
        self._failing = False
        self._size -= sum(pending.size for pending in packs)
        self._count -= len(entries)
        for result, page, acknowledgement in entries:
            acknowledgement.send(result.page, is_ours=result.page is page)
        self._on_room()
        return True
