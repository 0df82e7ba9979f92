"""Stores a task's result: the body in a WARC pack, and the page and its row in MongoDB."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.statscollectors import StatsCollector
from twisted.python.failure import Failure

from crawlerproj.core.model.outcome import Reason, permanent
from crawlerproj.core.model.page import hash_of
from crawlerproj.core.policy.fast_pass import note_visit
from crawlerproj.items import PageItem, verdict_item
from crawlerproj.stores.records.batch_writer import Result
from crawlerproj.stores.records.warc import response_record
from crawlerproj.worker.assignment import worker_of
from crawlerproj.worker.page_work import LARGE_BYTES
from crawlerproj.worker.result_sink import ResultSink


class StorePipeline:
    """It writes to a buffered sink and returns the row, since Scrapy stalls on unfinished items.

    The sink acknowledges the task once it has flushed the result.
    """

    def __init__(self, sink: ResultSink, stats: StatsCollector) -> None:
        self._sink = sink
        self._count = stats.inc_value

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls(worker_of(crawler).sink, crawler.stats)
        crawler.signals.connect(pipeline._dropped, signals.item_dropped)
        crawler.signals.connect(pipeline._failed, signals.item_error)
        return pipeline

    def process_item(self, item: PageItem) -> dict[str, object]:
        fetch, page, row = item.fetch, item.page, item.page.row
        row.outcome, row.hash = item.outcome, item.hash
        record, body_bytes = None, len(item.body or b"")
        if item.body is not None:
            make_record = _record_maker(item, item.body)
            # Compressing a large body here would hold up the event loop.
            record = make_record if body_bytes > LARGE_BYTES else make_record()
        if least_s := fetch.options.fast_crawl_s:
            in_a_pass = fetch.execution.is_fast
            note_visit(page, fetch.known, now=fetch.now(), least_s=least_s, in_a_pass=in_a_pass)
        result = Result(fetch.execution, page, fetch.known, record, items=item.items)
        self._sink.add(
            result, fetch.finish(), len(record) if isinstance(record, bytes) else body_bytes
        )
        self._count(f"tasks/{row.outcome}")
        if row.reason:
            self._count(f"tasks/{row.outcome}/{row.reason}")
        return row.as_json()

    def _dropped(self, item: Any, exception: Exception) -> None:
        """Record an item that never got here as a failure, or its execution would never end."""
        if isinstance(item, PageItem) and not item.fetch.concluded:
            detail = f"an item pipeline raised {type(exception).__name__}"
            self.process_item(verdict_item(item.fetch, permanent(Reason.INTERNAL, detail)))

    def _failed(self, item: Any, failure: Failure) -> None:
        self._dropped(item, failure.value)  # type: ignore[arg-type]


def _record_maker(item: PageItem, body: bytes) -> Callable[[], bytes]:
    """Make the body the page's current version, and return what makes its WARC record."""
    page, row, known = item.page, item.page.row, item.fetch.known
    assert page.content is not None and row.status is not None
    page.earlier = known.stored_version() if known else None
    page.content.hash = row.hash = row.hash or hash_of(body)
    page.content.stored_at = row.at
    return partial(response_record, row.url, row.at, row.status, item.headers, body, row.hash)
