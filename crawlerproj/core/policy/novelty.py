"""Tells whether a page adds anything to what this process has read of an execution."""

from collections.abc import Callable
from enum import Enum, auto

from crawlerproj.core.model.page import Content
from crawlerproj.core.policy.url_patterns import patterns_of

_MOST_REMEMBERED = 200_000
_MOST_LINES = 2000
# A filter's page says what was chosen and how many results there are.
_MOST_NEW_IN_A_FILTER = 120
_MOST_NEW_IN_A_VARIANT = 40


class Worth(Enum):
    PAGE = auto()
    SELECTION = auto()  # It has no text of its own, but another choice of links.
    NOTHING = auto()
    UNKNOWN = auto()


class Novelty:
    def __init__(self) -> None:
        self._seen: set[int] = set()

    def worth_of(
        self, url: str, content: Content, text: Callable[[], str], *, noindex: bool
    ) -> Worth:
        """Judge a page and remember it. Only pages that have or are variants cost their text."""
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        path, _, query = url.partition("?")
        prefix = path + "?"
        variants = [link for link in content.links if link.startswith(prefix)]
        defers = content.canonical_url not in (None, url)
        same_source = content.fingerprint is not None and self._repeats(content.fingerprint)
        if not (query or defers or variants):
            return Worth.NOTHING if noindex else Worth.PAGE
        elsewhere = frozenset(content.links).difference(variants, [path])
        redundant = Worth.NOTHING if self._repeats(elsewhere) or not query else Worth.SELECTION
        if noindex or same_source:
            return redundant if noindex else Worth.NOTHING
        whole = text()
        lines = set(whole.split("\n", _MOST_LINES))
        new = sum(len(line) for line in lines if not self._repeats(line))
        same_title = self._repeats(("title", content.title))
        if self._repeats((content.title, whole)):
            return redundant
        if query and new <= _MOST_NEW_IN_A_FILTER and _offers_filters(variants):
            return redundant
        if defers and same_title and new <= _MOST_NEW_IN_A_VARIANT and new * 10 <= len(whole):
            return redundant
        # The text of its canonical may just not have been remembered.
        return Worth.UNKNOWN if defers and not same_title else Worth.PAGE

    def _repeats(self, value: object) -> bool:
        if (key := hash(value)) in self._seen:
            return True
        self._seen.add(key)
        return False


def _offers_filters(variants: list[str]) -> bool:
    """Tell whether a page links to itself with several different sets of parameters."""
    return len({patterns_of(link)[:1] for link in variants[:200]}) >= 3
