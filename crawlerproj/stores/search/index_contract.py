"""The search index's protocol, with the records that go in and come out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Protocol

PAGE = "page"


@dataclass(frozen=True, slots=True)
class IndexedEntity:
    id: str
    type: str
    title: str  # For a FAQ, this is the question.
    text: str  # For a FAQ, this is the answer.


@dataclass(frozen=True, slots=True)
class IndexedPage:
    """A version of a page. Indexing it replaces the previous version and all of its entities."""

    url: str
    seq: int
    removed: bool = False
    title: str = ""
    description: str = ""
    text: str = ""
    entities: list[IndexedEntity] = field(default_factory=list)
    is_list: bool = False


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

    @property
    def snippet_html(self) -> str:
        pieces, done = [], 0
        for start, end in self.highlights:
            before, marked = self.snippet[done:start], self.snippet[start:end]
            pieces.append(f"{escape(before)}<mark>{escape(marked)}</mark>")
            done = end
        return "".join(pieces) + escape(self.snippet[done:])


PagesAfter = Callable[[int], Iterator[Sequence[IndexedPage]]]
OnRefusal = Callable[[str, str], None]  # The callback receives the URL and the cause.


class SearchIndex(Protocol):
    """Every call blocks, may come from any thread, and raises `Unavailable` if the index fails."""

    def catch_up(
        self, crawler: str, pages_after: PagesAfter, on_refusal: OnRefusal | None = None
    ) -> None:
        """Apply the batches that follow the index's position, which come in rising `seq`.

        The position moves only once a batch is durable and searchable, so a kill loses nothing and
        a repeat changes nothing. Several processes may call this at once. With nothing new, nothing
        is written. Errors of `pages_after` pass through. A page that the index refuses for good is
        left out, and reported to `on_refusal`.
        """

    def position(self, crawler: str) -> int:
        """Return the last `seq` applied, or 0 if the index is new, damaged or of another layout."""

    def search(
        self, crawler: str, query: str, *, limit: int, offset: int = 0, type: str | None = None
    ) -> list[Hit]:
        """Return the best hits first, one for each URL.

        With `type`, return one hit for each entity (or page) of that type.
        """

    def drop(self, crawler: str) -> None:
        """Forget the crawler's pages and position. Safe to repeat."""

    def close(self) -> None: ...
