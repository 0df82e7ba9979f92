"""The small query language that each index translates, and the answers that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from crawlerproj.stores.search.parts import Part


@dataclass(frozen=True, slots=True)
class Phrase:
    """Matches one token, or several in a row. The index stems them and scores with BM25."""

    field: str
    tokens: str
    weight: float = 1


@dataclass(frozen=True, slots=True)
class Equals:
    field: str
    value: str
    score: float = 0


@dataclass(frozen=True, slots=True)
class Group:
    """Combines clauses and adds up their scores. Without any `must`, one `should` has to match."""

    must: Sequence["Clause"] = ()
    should: Sequence["Clause"] = ()
    must_not: Sequence["Clause"] = ()
    weight: float = 1


Clause = Phrase | Equals | Group


class Match(NamedTuple):
    score: float
    page: int | str  # This id is the same for all parts of a page.
    slot: int  # The part's position within its page.
    address: Any  # Whatever the index needs to load the part.


def distinct(matches: Sequence[Match], *, one_per_page: bool) -> list[Match]:
    """Return the first match of each part, or of each page."""
    firsts: dict[object, Match] = {}
    for match in matches:
        firsts.setdefault(match.page if one_per_page else (match.page, match.slot), match)
    return list(firsts.values())


class Finder(Protocol):
    """Searches and loads the indexed parts of one crawler's pages."""

    def best(self, clause: Clause, count: int, *, one_per_page: bool) -> list[Match]:
        """Return the best matches first. The order of ties does not depend on `count`."""

    def load(self, matches: Sequence[Match]) -> list[Part | None]:
        """Return the part of each match, or None for a part that was replaced since it matched."""
