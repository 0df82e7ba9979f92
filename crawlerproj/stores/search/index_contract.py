"""The search index's protocol, with the records that go in."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from crawlerproj.core.model.search import Heading, Hit, SearchRequest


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
    headings: Sequence[Heading] = ()
    language: str | None = None


class VectorBatch(NamedTuple):
    """An entry of the log of vectors. Each vector is one signed byte for each dimension."""

    number: int
    vectors: Mapping[int, bytes]


PagesAfter = Callable[[int], Iterator[Sequence[IndexedPage]]]
VectorsAfter = Callable[[int], Iterator[VectorBatch]]
OnRefusal = Callable[[str, str], None]  # The callback receives the URL and the cause.


class Vectors(Protocol):
    """One model's vectors for one crawler, each under the key of its text. None ever changes."""

    def catch_up(self, batches_after: VectorsAfter, *, wait: bool = True) -> None:
        """Add the batches that follow its position, as `SearchIndex.catch_up` does with pages."""

    def position(self) -> int: ...

    def clear_unless(self, is_in_the_log: Callable[[int], bool]) -> None:
        """Forget all vectors if the log has no batch with the number of its position."""

    def get(self, keys: Collection[int]) -> dict[int, bytes]:
        """Return the vectors that it has among these."""

    def nearest(self, vector: bytes, count: int) -> list[int]:
        """Return the keys of the vectors with about the highest cosines, the nearest first."""


class Meaning(Protocol):
    """An embedding model with its vectors, as the ranking uses them."""

    def understands(self, language: str) -> bool: ...

    def knows(self, word: str) -> bool:
        """Tell whether this is an ordinary word, whether or not the site has it."""

    def similar_words(self, word: str) -> Sequence[str]:
        """Return the ordinary words that are one edit away, the most common first."""

    def embed(self, query: str) -> bytes: ...

    def nearest(self, vector: bytes, count: int) -> list[int]: ...

    def similarities(self, vector: bytes, keys: Collection[int]) -> dict[int, float]:
        """Return about 0 for unrelated text and 1 for equal text. Unembedded keys are left out."""


class SearchIndex(Protocol):
    """Every call blocks, may come from any thread, and raises `Unavailable` if the index fails."""

    def catch_up(
        self,
        crawler: str,
        pages_after: PagesAfter,
        on_refusal: OnRefusal | None = None,
        *,
        wait: bool = True,
    ) -> None:
        """Apply the batches that follow the index's position, which come in rising `seq`.

        The position moves only once a batch is durable and searchable, so a kill loses nothing and
        a repeat changes nothing. Several processes may call this at once; without `wait`, a call
        returns rather than wait for another. With nothing new, nothing is written. Errors of
        `pages_after` pass through. A page that the index refuses for good is left out, and reported
        to `on_refusal`.
        """

    def position(self, crawler: str) -> int:
        """Return the last `seq` applied, or 0 if the index is new, damaged or of another layout."""

    def positions(self, crawler: str) -> list[int]:
        """Return its position, and that of an index of an earlier layout if there is one."""

    def clear(self, crawler: str) -> None:
        """Forget the crawler's pages, and only then its positions. Its vectors stay."""

    def can_answer(self, crawler: str) -> bool:
        """Tell whether it has any of the crawler's pages, if only in an earlier layout."""

    def search(
        self, crawler: str, request: SearchRequest, meaning: Meaning | None = None
    ) -> list[Hit]:
        """Return the best hits first: one for each URL, or with a type one for each entity.

        An index of an earlier layout answers until this one has caught up with it.
        """

    def vectors(self, crawler: str, space: str) -> Vectors:
        """Return the vectors of a space, whose name is lower-case letters, digits and dashes."""

    def drop_vectors(self, crawler: str, *, keep: Collection[str]) -> None:
        """Forget all of the crawler's spaces but these."""

    def drop(self, crawler: str) -> None:
        """Forget the crawler's pages, vectors and position. Safe to repeat."""

    def close(self) -> None: ...
