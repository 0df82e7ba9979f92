"""Keeps account of what each brand and crawler has lately used of something that all share."""

import threading
from typing import NamedTuple

_MOST_ACCOUNTS = 10_000


class Account(NamedTuple):
    brand: str
    crawler: str


class FairShares:
    """Whoever has the lowest `rank` deserves the next turn: by brand first, and then by crawler.

    Use fades with a half-life. So a newcomer goes first, but cannot save up for a long burst, and
    a brand gains nothing by having many crawlers. Any thread may call the methods.
    """

    def __init__(self, half_life_s: float = 30) -> None:
        self._half_life_s = half_life_s
        self._used: dict[tuple[str, str | None], tuple[float, float]] = {}
        self._lock = threading.Lock()

    def charge(self, brand: str, crawler: str, amount: float, *, now: float) -> None:
        with self._lock:
            for account in ((brand, None), (brand, crawler)):
                total = self._used_by(account, now) + amount
                # Moving the account to the end leaves the longest idle ones at the front.
                self._used.pop(account, None)
                self._used[account] = total, now
            while len(self._used) > _MOST_ACCOUNTS:
                del self._used[next(iter(self._used))]

    def rank(self, brand: str, crawler: str, *, now: float) -> tuple[float, float]:
        """Return what the brand, and then what its crawler, has lately used."""
        with self._lock:
            return self._used_by((brand, None), now), self._used_by((brand, crawler), now)

    def _used_by(self, account: tuple[str, str | None], now: float) -> float:
        amount, at = self._used.get(account, (0.0, now))
        return amount * float(0.5 ** (max(now - at, 0) / self._half_life_s))
