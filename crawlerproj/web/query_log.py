"""Collects visitors' queries in memory, and writes them in batches from a thread of its own."""

import logging
import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.queries import MOST_A_DAY, Searches

logger = logging.getLogger(__name__)
PAUSE_S = 5  # A query that is being typed is complete after so long without a change.
_REMEMBER_S = 60
_WRITE_EVERY_S = 0.5
_LONGEST = 200
_SHORTEST_TYPED_BYTES = 3
_MOST_TYPISTS = 20_000
_EMAIL_ADDRESS = re.compile(r"[^\s@]{1,64}@[^\s@]+")


@dataclass(slots=True)
class _Typed:
    query: str
    found_nothing: bool
    at: float
    is_counted: bool = False


class QueryLog:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._typed: dict[tuple[str, bytes], _Typed] = {}
        self._unwritten = defaultdict[str, dict[str, Searches]](dict)
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def note(self, crawler: str, visitor: bytes, text: str, *, hits: int, typing: bool) -> None:
        """Count a search. Of those that a visitor makes while typing, only the last one counts."""
        query = _EMAIL_ADDRESS.sub("…@…", " ".join(text.lower().split()))[:_LONGEST]
        if not (query and self._backends.settings.keep_queries_days):
            return
        key, new = (crawler, visitor), _Typed(query, not hits, time.monotonic())
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._write_until_closed, daemon=True)
                self._thread.start()
            earlier = self._typed.pop(key, None)
            if earlier and typing and earlier.query.startswith(query):
                earlier.at, new = new.at, earlier  # Deleting letters asks nothing new.
            elif earlier and earlier.query == query:
                new.is_counted = earlier.is_counted
            elif earlier and not _is_an_edit(earlier.query, query):
                self._count_typed(crawler, earlier)
            if not typing:
                self._count(crawler, new)
            elif len(self._typed) < _MOST_TYPISTS:
                self._typed[key] = new

    def write(self, pause_s: float = PAUSE_S) -> None:
        """Write what is complete. If MongoDB fails, those counts are dropped."""
        with self._writing:
            with self._lock:
                now = time.monotonic()
                for key, typed in list(self._typed.items()):
                    if now - typed.at >= pause_s:
                        self._count_typed(key[0], typed)
                    if now - typed.at >= _REMEMBER_S:
                        del self._typed[key]
                unwritten, self._unwritten = self._unwritten, defaultdict(dict)
            today, keep_days = datetime.now(UTC).date(), self._backends.settings.keep_queries_days
            try:
                for crawler, asked in unwritten.items():
                    self._backends.records.queries.add(crawler, today, asked, keep_days)
            except CrawlerprojError as error:
                logger.warning("Some queries were not logged: %s", error)

    def close(self) -> None:
        self._closed.set()
        self.write(pause_s=0)

    def _write_until_closed(self) -> None:
        while not self._closed.wait(_WRITE_EVERY_S):
            self.write()

    def _count_typed(self, crawler: str, typed: _Typed) -> None:
        if len(typed.query.encode()) >= _SHORTEST_TYPED_BYTES:
            self._count(crawler, typed)

    def _count(self, crawler: str, typed: _Typed) -> None:
        if typed.is_counted:
            return
        typed.is_counted, asked = True, self._unwritten[crawler]
        if typed.query in asked or len(asked) < MOST_A_DAY:
            searches = asked.setdefault(typed.query, Searches())
            searches.count += 1
            searches.without_hits += typed.found_nothing
            searches.found_nothing = typed.found_nothing


def _is_an_edit(earlier: str, later: str) -> bool:
    """Tell whether the later query continues the earlier one, or corrects its second half."""
    half = (min(len(earlier), len(later)) + 1) // 2
    return earlier[:half] == later[:half]
