"""Finds the crawlers with unprocessed work, and updates their index. It imports no parser."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from crawlerproj.processing.stale_index import clear_stale_index, clear_stale_vectors
from crawlerproj.processing.text.version import TEXT_VERSION
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.texts import Text
from crawlerproj.stores.search import IndexedEntity, IndexedPage
from crawlerproj.stores.search.index_contract import VectorBatch, Vectors

GoesOn = Callable[[], bool]


def crawlers_to_process(records: Records) -> set[str]:
    return {
        *records.marks.crawlers(),
        *records.executions.crawlers_to_follow_up(),
        *records.processing.flagged("index_behind"),
        *records.processing.flagged("unsettled"),
        *records.holds.crawlers_with_requests(),
        *records.processing.below("text_version", TEXT_VERSION),
    }


def due_for_processing(records: Records) -> list[str]:
    return records.processing.free_among(crawlers_to_process(records))


def due_for_delivery(records: Records) -> list[str]:
    return records.deliveries.free_among(records.changes.crawlers_to_deliver_for())


def pages_after(
    records: Records, crawler: str, seq: int, at_once: int = 500
) -> Iterator[list[IndexedPage]]:
    return (list(map(_indexed, batch)) for batch in records.texts.after(crawler, seq, at_once))


def catch_up_index(backends: Backends, crawler: str, goes_on: GoesOn | None = None) -> None:
    """Index the new texts. With `goes_on`, stop when it says so, and wait for no other writer."""

    def batches(seq: int) -> Iterator[list[IndexedPage]]:
        return takewhile(lambda _: not goes_on or goes_on(), pages_after(records, crawler, seq))

    def note_refusal(url: str, cause: str) -> None:
        records.texts.add_problem(crawler, url, "unindexed", f"the search server: {cause}")

    records = backends.records
    clear_stale_index(backends, crawler)
    backends.index.catch_up(crawler, batches, note_refusal, wait=goes_on is None)


def catch_up_vectors(
    backends: Backends, crawler: str, space: str, goes_on: GoesOn | None = None
) -> Vectors:
    def batches(number: int) -> Iterator[VectorBatch]:
        log = backends.records.vectors.after(crawler, space, number)
        return takewhile(lambda _: not goes_on or goes_on(), log)

    clear_stale_vectors(backends, crawler, space)
    vectors = backends.index.vectors(crawler, space)
    vectors.catch_up(batches, wait=goes_on is None)
    return vectors


def _indexed(text: Text) -> IndexedPage:
    if (extraction := text.extraction) is None or extraction.is_hidden:
        return IndexedPage(text.url, text.seq, removed=True)
    return IndexedPage(
        text.url,
        text.seq,
        title=extraction.title or "",
        description=extraction.description or "",
        text=extraction.text,
        entities=[IndexedEntity(*entity) for entity in text.searchable],
        is_list=extraction.is_list,
        headings=extraction.headings,
        language=extraction.language,
    )
