"""Buffers results, flushes them in batches, and only then lets their tasks be acknowledged."""

import time
from asyncio import to_thread
from collections.abc import Callable
from dataclasses import dataclass, field

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.batch_writer import Batch, Result
from crawlerproj.worker.background import Alarm
from crawlerproj.worker.outages import OutageTracker

_FLUSH_AT_RESULTS = 2000
_FULL_AT_RESULTS = 3 * _FLUSH_AT_RESULTS
_FULL_AT_PACKS = 6
_BYTES_PER_LINK = 16  # They weigh on memory too, though most are shared between pages.


@dataclass(slots=True)
class _Pile:
    """One execution's results, which will share a pack."""

    due_at: float
    size: int = 0
    entries: list[tuple[Result, Callable[[Result], None]]] = field(default_factory=list)


class ResultSink:
    def __init__(
        self, backends: Backends, outages: OutageTracker, on_room: Callable[[], None]
    ) -> None:
        self._backends = backends
        self._settings = backends.settings
        self._outages = outages
        self._on_room = on_room
        self._piles: dict[str, _Pile] = {}
        self._alarm = Alarm()
        self._size = self._count = 0
        self.flushes, self.flush_s = 0, 0.0
        self._failing = self._closing = False

    @property
    def full(self) -> bool:
        """Whether fetching has to wait."""
        most_bytes = _FULL_AT_PACKS * self._settings.pack_bytes
        return self._failing or self._size >= most_bytes or self._count >= _FULL_AT_RESULTS

    def has_backlog(self) -> bool:
        """Whether large bodies had better stay on disk."""
        return self.full or self._size >= 4 * self._settings.pack_bytes

    def add(self, result: Result, when_recorded: Callable[[Result], None]) -> None:
        pile = self._piles.get(result.execution.id)
        if pile is None:
            pile = _Pile(time.monotonic() + self._settings.flush_seconds)
            self._piles[result.execution.id] = pile
            self._alarm.ring()
        size = len(result.warc_record or b"") + _BYTES_PER_LINK * len(result.page.links_to_follow())
        pile.entries.append((result, when_recorded))
        pile.size += size
        self._size += size
        self._count += 1
        if pile.size >= self._settings.pack_bytes or len(pile.entries) >= _FLUSH_AT_RESULTS:
            self.hurry(result.execution.id)
        elif self.full:
            self._alarm.ring()

    def hurry(self, execution: str) -> None:
        if pile := self._piles.get(execution):
            pile.due_at = 0
            self._alarm.ring()

    def close(self) -> None:
        """Let `run` flush what is left and return. What cannot be stored stays unacknowledged."""
        self._closing = True
        self._alarm.ring()

    async def run(self) -> None:
        while self._piles or not self._closing:
            now = time.monotonic()
            at_once = self._closing or self.full
            if due := [name for name, pile in self._piles.items() if at_once or pile.due_at <= now]:
                if not await self._flush([self._piles.pop(name) for name in due]):
                    return
            else:
                await self._alarm.wait(
                    min((p.due_at - now for p in self._piles.values()), default=None)
                )

    async def _flush(self, piles: list[_Pile]) -> bool:
        entries = [entry for pile in piles for entry in pile.entries]
        batch = Batch([result for result, _ in entries])
        started = time.monotonic()
        while True:
            try:
                with self._outages.asking("MongoDB or the content store"):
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
        self._size -= sum(pile.size for pile in piles)
        self._count -= len(entries)
        for result, when_recorded in entries:
            when_recorded(result)
        self._on_room()
        return True
