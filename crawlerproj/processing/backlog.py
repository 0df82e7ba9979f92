"""Finds the crawlers with unprocessed work, and updates their index. It imports no parser."""

from collections.abc import Iterator

from crawlerproj.processing.text.version import TEXT_VERSION
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.texts import Text
from crawlerproj.stores.search import IndexedEntity, IndexedPage


def crawlers_to_process(records: Records) -> set[str]:
    return {
        *records.marks.crawlers(),
        *records.executions.crawlers_to_follow_up(),
        *records.processing.flagged("index_behind"),
        *records.processing.below("text_version", TEXT_VERSION),
    }


def due_for_processing(records: Records) -> list[str]:
    return records.processing.free_among(crawlers_to_process(records))


def due_for_delivery(records: Records) -> list[str]:
    return records.deliveries.free_among(records.changes.crawlers_to_deliver_for())


def catch_up_index(backends: Backends, crawler: str) -> None:
    def pages_after(seq: int) -> Iterator[list[IndexedPage]]:
        for batch in backends.records.texts.after(crawler, seq):
            yield list(map(_indexed, batch))

    def note_refusal(url: str, cause: str) -> None:
        backends.records.texts.add_problem(crawler, url, "unindexed", f"the search server: {cause}")

    backends.index.catch_up(crawler, pages_after, note_refusal)


def _indexed(text: Text) -> IndexedPage:
    if (extraction := text.extraction) is None or extraction.is_hidden:
        return IndexedPage(text.url, text.seq, removed=True)
    entities = [IndexedEntity(*entity) for entity in text.searchable]
    title, description = extraction.title or "", extraction.description or ""
    return IndexedPage(
        text.url, text.seq, False, title, description, extraction.text, entities, extraction.is_list
    )
