"""Tells a page that polls from one that loads its data."""

import re
from collections import defaultdict
from collections.abc import Hashable

from crawlerproj.net.browser.browser_contract import BrowserRequest

# Requests that begin together count once: many parts of a page may want the same thing.
_BURST_S = 0.1
_MOST_OF_A_REQUEST = 3
_MOST_OF_AN_ENDPOINT = 8


class Polling:
    def __init__(self) -> None:
        self._bursts: defaultdict[Hashable, list[float]] = defaultdict(list)

    def admits(self, request: BrowserRequest, now_s: float, *, is_script: bool) -> bool:
        """Return False once a request keeps repeating, even with a counter or a time in its URL."""
        endpoint = request.url.partition("?")[0]
        if not is_script:  # Numbered scripts are the chunks of a bundle.
            endpoint = re.sub(r"\d+", "0", endpoint)
        return (
            self._count(hash((request.method, request.url, request.body)), now_s)
            <= _MOST_OF_A_REQUEST
            and self._count(endpoint, now_s) <= _MOST_OF_AN_ENDPOINT
        )

    def _count(self, key: Hashable, now_s: float) -> int:
        starts = self._bursts[key]
        if not starts or now_s - starts[-1] > _BURST_S:
            starts.append(now_s)
        return len(starts)
