"""Lets threads take turns at work that all brands share."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from crawlerproj.core.policy.turns import Limits, Turn, TurnQueue

_LOOK_EVERY_S = 0.25  # A waiting turn may overtake once the running ones have lasted long enough.


class TurnGate:
    def __init__(self, limits: Limits) -> None:
        self._queue = TurnQueue(limits)
        self._asking: list[Turn] = []
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, turn: Turn) -> Iterator[None]:
        """Wait for the turn and hold it. Only one thread at a time may ask for the same turn."""
        with self._changed:
            self._asking.append(turn)
            self._start_turns()
            while turn not in self._queue.running:
                if not self._changed.wait(_LOOK_EVERY_S) and self._asking[-1:] == [turn]:
                    self._start_turns()
        try:
            yield
        finally:
            with self._changed:
                self._queue.end(turn, now=time.monotonic())
                self._start_turns()

    def _start_turns(self) -> None:
        self._queue.offer(self._asking, now=time.monotonic())
        while started := self._queue.start(now=time.monotonic()):
            self._asking.remove(started)
            self._changed.notify_all()
