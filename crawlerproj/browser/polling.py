"""Tells a page that polls from one that loads its data."""

import re
from collections import Counter

from crawlerproj.browser.messages import Ask

_MOST_REPEATS = 3
_MOST_BURSTS = 8
_BURST_S = 0.1


class Polling:
    def __init__(self) -> None:
        self._repeats: Counter[int] = Counter()
        self._bursts: dict[str, list[float]] = {}

    def admits(self, ask: Ask, now_s: float) -> bool:
        """False once a request keeps coming back, even with a counter or the time in it."""
        same = hash((ask.method, ask.url, ask.body))
        self._repeats[same] += 1
        if self._repeats[same] > _MOST_REPEATS:
            return False
        starts = self._bursts.setdefault(re.sub(r"\d+", "0", ask.url.partition("?")[0]), [])
        if not starts or now_s - starts[-1] > _BURST_S:
            starts.append(now_s)
        return len(starts) <= _MOST_BURSTS
