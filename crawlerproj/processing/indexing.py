"""Brings the search index up to the record, from which it can always be made again."""

from collections.abc import Iterator

from crawlerproj.backends import Backends
from crawlerproj.search import IndexedEntity, IndexedPage
from crawlerproj.storage.texts import Text


def catch_up_index(backends: Backends, crawler: str) -> None:
    def pages_after(seq: int) -> Iterator[list[IndexedPage]]:
        for batch in backends.records.texts.after(crawler, seq):
            yield list(map(_indexed, batch))

    def note_refusal(url: str, cause: str) -> None:
        backends.records.texts.add_problem(crawler, url, "unindexed", f"the search server: {cause}")

    backends.index.catch_up(crawler, pages_after, note_refusal)


def _indexed(text: Text) -> IndexedPage:
    if (reading := text.reading) is None:
        return IndexedPage(text.url, text.seq, removed=True)
    entities = [IndexedEntity(*entity) for entity in text.searchable]
    title, description = reading.title or "", reading.description or ""
    return IndexedPage(text.url, text.seq, False, title, description, reading.text, entities)
