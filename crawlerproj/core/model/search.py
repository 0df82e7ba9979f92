"""What a search asks for, and what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

PAGE = "page"


class Heading(NamedTuple):
    """A heading of a page's text, which runs from `start` to `end` in that text."""

    start: int
    end: int
    level: int
    anchor: str  # This is empty if the page has no id that leads to the heading.


@dataclass(frozen=True, slots=True)
class SearchRequest:
    query: str
    limit: int = 10
    offset: int = 0
    type: str | None = None
    language: str | None = None
    under: str | None = None  # A path such as /docs, or a URL.
    typing: bool = False  # The last word may be the start of a longer one, even if it is a word.
    synonyms: Sequence[Sequence[str]] = ()
    pins: Sequence[tuple[str, str]] = ()  # Each has a query, and the link that it finds first.
    allows: Callable[[str], bool] | None = None  # Only the URLs that it accepts are found.


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    title: str
    snippet: str
    # The start and end offsets of each match in the snippet. They are sorted and do not overlap.
    highlights: list[tuple[int, int]]
    score: float
    type: str
    entity: str | None
    anchor: str = ""
    headings: Sequence[str] = field(default_factory=tuple)
    language: str | None = None
    answer: str | None = None  # The whole text of a FAQ or an entity that answers the query.
    pinned: bool = False

    @property
    def link(self) -> str:
        return link_to(self.url, self.anchor)

    @property
    def snippet_html(self) -> str:
        pieces, done = [], 0
        for start, end in self.highlights:
            before, marked = self.snippet[done:start], self.snippet[start:end]
            pieces.append(f"{escape(before)}<mark>{escape(marked)}</mark>")
            done = end
        return "".join(pieces) + escape(self.snippet[done:])


def link_to(url: str, anchor: str) -> str:
    # The URL of a hash route has a fragment already.
    return f"{url}#{anchor}" if anchor and "#" not in url else url
