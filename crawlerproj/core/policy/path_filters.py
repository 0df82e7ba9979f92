"""Learns filters that are written as path segments, such as /shop/red/xl or /shop/red+xl.

A link is taken for one only if a useless page offers it, and each of its words was in the path of
a useless page. A product has a word of its own, so it is never taken for one.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from crawlerproj.core.policy.url_patterns import SEPARATOR, Pattern
from crawlerproj.core.policy.urls import site_of, target_of

COMBINATIONS = "/*/*/*"
_FEWEST_WORDS = 3
_FEWEST_SAMPLES = 20
_MORE_FOR_EACH_FIND = 10
_FEWEST_REFINEMENTS = 3
_MOST_REMEMBERED = 100_000


@dataclass(slots=True)
class _Section:
    useless: int = 0
    finds: int = 0
    words: set[str] = field(default_factory=set)


class PathFilters:
    def __init__(self) -> None:
        self._sections: defaultdict[Pattern, _Section] = defaultdict(_Section)
        self._useless: set[int] = set()

    def note_useless(self, url: str) -> None:
        if (words := _words_of(url)) and len(self._useless) < _MOST_REMEMBERED:
            self._useless.add(hash(url))
            section = self._sections[section_pattern(url)]
            section.useless += 1
            # The same numbers name other pages in each year and month of an archive.
            section.words.update(word for word in words if not word.isdigit())

    def note_page(self, url: str, found_on: str) -> None:
        """Count a real page against the rule, if the rule would have cut it."""
        if self._is_a_combination(url, found_on):
            self._sections[section_pattern(url)].finds += 1

    def pattern_against(self, url: str, found_on: str) -> Pattern | None:
        if not self._is_a_combination(url, found_on) or len(_words_of(url)) < _FEWEST_WORDS:
            return None
        section = self._sections[pattern := section_pattern(url)]
        is_proven = section.useless >= _FEWEST_SAMPLES + _MORE_FOR_EACH_FIND * section.finds
        return pattern if is_proven else None

    def _is_a_combination(self, url: str, found_on: str) -> bool:
        if hash(found_on) not in self._useless:
            return False
        words, section = _words_of(url), self._sections.get(section_pattern(url))
        if section is None or len(words) < len(_words_of(found_on)):
            return False
        return section.words.issuperset(words)


def section_pattern(url: str) -> Pattern:
    return Pattern(site_of(url), f"/{target_of(url).split('/')[1]}{COMBINATIONS}")


def offers_refinements(url: str, links: list[str]) -> bool:
    """Tell whether a page offers its own path with more words, as a filter does."""
    if url.count("/") < 4 or not (words := set(_words_of(url))):
        return False
    section = "/".join(url.split("/", 4)[:4]) + "/"
    # This runs for every page, so most links are ruled out before they are split.
    longest = max(words, key=len)
    near = [link for link in links if longest in link and link.startswith(section)]
    return sum(set(_words_of(link)) > words for link in near[:200]) >= _FEWEST_REFINEMENTS


def _words_of(url: str) -> list[str]:
    """Return the words of a path after its first segment. A URL with a query has none."""
    if "?" in url or "#" in url:
        return []
    return [word for word in SEPARATOR.split(target_of(url)[1:].partition("/")[2]) if word]
