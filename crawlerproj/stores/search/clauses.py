"""The small query language that each index translates, and the answers that it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from crawlerproj.stores.search.parts import Part


@dataclass(frozen=True, slots=True)
class Phrase:
    """Matches one token, or several in a row, and scores with BM25."""

    field: str
    tokens: str
    weight: float = 1


@dataclass(frozen=True, slots=True)
class Equals:
    """Matches a label: `key` (the URL's digest), `folder`, or one of `IndexedPart.labels`."""

    field: str
    value: str
    score: float = 0


@dataclass(frozen=True, slots=True)
class Group:
    """Combines clauses and adds up their scores. Without any `must`, one `should` has to match."""

    must: Sequence["Clause"] = ()
    should: Sequence["Clause"] = ()
    must_not: Sequence["Clause"] = ()


@dataclass(frozen=True, slots=True)
class Best:
    """Matches if any clause does, and scores as the best of them."""

    clauses: Sequence["Clause"]


Clause = Phrase | Equals | Group | Best


class Match(NamedTuple):
    score: float
    page: int | str  # This id is the same for all parts of a page.
    slot: int  # The part's position within its page.
    role: int
    language: str
    head: int  # The keys of its two vectors. 0 stands for none.
    body: int
    address: Any  # Whatever the index needs to load the part.


class Finder(Protocol):
    """Searches and loads the indexed parts of one crawler's pages."""

    def best(self, clause: Clause, count: int) -> list[Match]:
        """Return the best parts first. A larger `count` gives a list with the same beginning."""

    def load(self, matches: Sequence[Match]) -> list[Part | None]:
        """Return the part of each match, or None for a part that was replaced since it matched."""

    def languages(self) -> Sequence[str]:
        """Return the languages of the pages, the most frequent first. "" is an unknown one."""

    def frequencies(self, field: str, tokens: Sequence[str]) -> Mapping[str, int]:
        """Return about how many parts have each of these tokens."""

    def completions(self, start: str, count: int) -> Sequence[str]:
        """Return the most frequent words that begin with `start`."""

    def similar_words(self, word: str, distance: int) -> Sequence[str]:
        """Return words that are at most this many edits away. Swapping two letters is one edit."""
