"""Keeps this machine's index up with the logs for those who search it, in the background."""

import logging
import threading
import time
from dataclasses import dataclass

from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.policy.turns import CpuLimits, Turn
from crawlerproj.processing.backlog import catch_up_index, catch_up_vectors
from crawlerproj.processing.embedding.model_choice import model_tag
from crawlerproj.processing.embedding.progress import progress_of
from crawlerproj.processing.stale_index import clear_stale_index, clear_stale_vectors
from crawlerproj.processing.turn_gate import TurnGate
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_CHECK_EVERY_S = 1
_WAIT_FOR_A_FIRST_INDEX_S = 20
_REST_AFTER_A_FAILURE_S = 10
_TIME_SLICE_S = 10


@dataclass(slots=True)
class _Followed:
    check_at: float = 0
    space: str | None = None
    positions: tuple[int, int] | None = None
    thread: threading.Thread | None = None
    failure: CrawlerprojError | None = None


class IndexFollower:
    """The processor may be behind or on another machine, and the index may have been deleted."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._followed: dict[str, _Followed] = {}
        self._lock = threading.Lock()
        self._turns = TurnGate(CpuLimits(brands=2, most=4))

    def freshen(self, crawler: str, patience_s: float) -> str | None:
        """Wait a little if the index is behind, and return the space of the model's vectors.

        A caller with patience gets a fresh look each time. Only without any index is an error
        passed on, or the wait long.
        """
        followed, now = self._followed.setdefault(crawler, _Followed()), time.monotonic()
        with self._lock:
            checks = now >= followed.check_at or patience_s >= _CHECK_EVERY_S
            followed.check_at = now + _CHECK_EVERY_S if checks else followed.check_at
        is_behind = checks and self._start_if_behind(crawler, followed, patience_s)
        if (thread := followed.thread) and (thread.is_alive() or followed.failure):
            has_an_index = self._backends.index.can_answer(crawler)
            thread.join(
                (patience_s if is_behind else 0) if has_an_index else _WAIT_FOR_A_FIRST_INDEX_S
            )
            if followed.failure and not self._backends.index.can_answer(crawler):
                raise followed.failure
        return followed.space

    def _start_if_behind(self, crawler: str, followed: _Followed, patience_s: float) -> bool:
        records, index = self._backends.records, self._backends.index
        tag = model_tag(self._backends.settings)
        progress = progress_of(records, crawler, tag) if tag else None
        followed.space = space = progress.space if progress and progress.vectors else None
        ends = (
            records.texts.last_seq(crawler),
            records.vectors.last_number(crawler, space) if space else 0,
        )
        if (positions := self._positions(crawler, space)) != ends:
            clear_stale_index(self._backends, crawler)
            if space:
                clear_stale_vectors(self._backends, crawler, space)
            positions = self._positions(crawler, space)
        before, followed.positions = followed.positions, positions
        if positions[0] >= ends[0] and positions[1] >= ends[1]:
            followed.failure = None
            return False
        # Another process is at it, and indexing here would only slow the queries.
        if (
            before not in (None, positions)
            and patience_s < _CHECK_EVERY_S
            and index.can_answer(crawler)
        ):
            return False
        with self._lock:
            if not (followed.thread and followed.thread.is_alive()):
                arguments = crawler, followed, ends
                followed.thread = threading.Thread(target=self._catch_up, args=arguments)
                followed.thread.start()
        return True

    def _positions(self, crawler: str, space: str | None) -> tuple[int, int]:
        index = self._backends.index
        return index.position(crawler), index.vectors(crawler, space).position() if space else 0

    def _catch_up(self, crawler: str, followed: _Followed, ends: tuple[int, int]) -> None:
        backends, space, main = self._backends, followed.space, threading.main_thread()

        def goes_on() -> bool:
            # The process may end after any batch, so that one search never waits for a rebuild.
            return main.is_alive() and time.monotonic() < slice_ends_at

        deadline = time.monotonic() + _WAIT_FOR_A_FIRST_INDEX_S
        try:
            brand = backends.records.crawlers.brands_of([crawler]).get(crawler, "")
            while main.is_alive() and time.monotonic() < deadline:
                with self._turns.turn(Turn(brand, crawler, "index")):
                    slice_ends_at = time.monotonic() + _TIME_SLICE_S
                    catch_up_index(backends, crawler, goes_on)
                    if space and goes_on():
                        catch_up_vectors(backends, crawler, space, goes_on)
                    if time.monotonic() > slice_ends_at:  # More is left, for the next turn.
                        deadline = time.monotonic() + _WAIT_FOR_A_FIRST_INDEX_S
                followed.positions = positions = self._positions(crawler, space)
                if positions[0] >= ends[0] and positions[1] >= ends[1]:
                    break
                time.sleep(0.1)
            followed.failure = None
        except CrawlerprojError as error:
            if followed.failure is None and backends.index.can_answer(crawler):
                logger.warning("Search answers from an index that is behind: %s", error)
            followed.failure, followed.check_at = error, time.monotonic() + _REST_AFTER_A_FAILURE_S
