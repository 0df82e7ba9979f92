"""Tells when a page has stopped changing and requesting."""

from crawlerproj.net.browser.traffic import Traffic

# Idle time is counted in polls, not seconds, so a page that is busy or short of CPU gets longer.
POLL_EVERY_S = 0.075
_IDLE_POLLS = 4


class Idleness:
    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._polls = 0
        self._before: tuple[int, int] | None = None

    def begins(self, loaded: bool, changes: int) -> bool:
        """Note one poll of the DOM, and return whether it is the one that shows the page idle."""
        now = (changes, self._traffic.answered) if loaded and not self._traffic.pending else None
        self._polls = self._polls + 1 if now is not None and now == self._before else 0
        self._before = now
        return self._polls == _IDLE_POLLS
