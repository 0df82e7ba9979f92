"""A clock that follows Redis's time without asking Redis for each reading."""

import time

_TOLERATED_DRIFT_S = 0.1


class SharedClock:
    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        return time.monotonic() + self._offset

    def align(self, redis_time: float, *, asked_at: float, answered_at: float) -> None:
        """Follow Redis, given the monotonic times of the call. A slow reply moves it little."""
        earliest, latest = redis_time - answered_at, redis_time - asked_at
        if not earliest - _TOLERATED_DRIFT_S <= self._offset <= latest + _TOLERATED_DRIFT_S:
            self._offset = min(max(self._offset, earliest), latest)
