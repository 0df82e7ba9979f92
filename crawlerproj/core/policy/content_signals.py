"""Reads the Content-Signal lines of robots.txt, by which a site limits the uses of its pages."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from crawlerproj.core.policy.hash_routes import document_of
from crawlerproj.core.policy.robots_patterns import Pattern, comparable
from crawlerproj.core.policy.urls import origin_of, target_of

_MOST_LINES = 1000
_PATH = re.compile(r"[/*]\S*")
_SIGNAL = re.compile(r"(?<![^\s,;])(search|ai-input)\s*+=\s*+(yes|no)\b", re.IGNORECASE)


class Use(StrEnum):
    SEARCH = "search"
    AI_INPUT = "ai-input"

    @property
    def refusal(self) -> str:
        return f"the site's robots.txt says Content-Signal: {self}=no"


class _Signal(NamedTuple):
    pattern: Pattern
    use: Use
    allows: bool


class ContentSignals:
    """One origin's signals. The longest path decides, and `no` wins between equals."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        """Parse values such as `search=yes, ai-input=no` and `/blog/ ai-input=no`."""
        self.values = list(islice(values, _MOST_LINES))
        signals = []
        for value in self.values:
            path = found[0] if (found := _PATH.match(value)) else ""
            pattern = Pattern(path or "/")
            for use, answer in _SIGNAL.findall(value[len(path) :]):
                signals.append(_Signal(pattern, Use(use.lower()), answer.lower() == "yes"))
        self._signals = sorted(signals, key=lambda each: (-each.pattern.octets, each.allows))
        self.refused_uses = {signal.use for signal in signals if not signal.allows}

    def allows(self, url: str, use: Use) -> bool:
        if use not in self.refused_uses:
            return True
        target = comparable(target_of(document_of(url)))
        matching = (s for s in self._signals if s.use is use and s.pattern.matches(target))
        return next((signal.allows for signal in matching), True)


class Permission:
    """Tells which of a crawler's pages may be put to one use."""

    def __init__(self, use: Use, by_origin: Mapping[str, ContentSignals]) -> None:
        self._use = use
        self._by_origin = by_origin
        self.refusing_origins = sorted(by_origin)

    def allows(self, url: str) -> bool:
        signals = self._by_origin.get(origin_of(url)) if self._by_origin else None
        return signals is None or signals.allows(url, self._use)

    @property
    def note(self) -> str | None:
        """Return a sentence on the sites that refuse this use, if any do."""
        if not (origins := self.refusing_origins):
            return None
        more = f" and {len(origins) - 3:,} more" if origins[3:] else ""
        return f"Pages of {', '.join(origins[:3])}{more} are left out where {self._use.refusal}."
