"""Hands a result over to be packed and recorded, and passes its task row on."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.statscollectors import StatsCollector
from twisted.python.failure import Failure

from crawlerproj.core.model.outcome import Outcome, Reason, Warn, permanent
from crawlerproj.core.model.page import Page, TaskRow
from crawlerproj.core.policy.fast_pass import note_visit
from crawlerproj.items import PageItem
from crawlerproj.stores.records.warc import response_record


class StorePipeline:
    """It buffers and returns, because Scrapy stalls while items are unfinished.

    The task is acknowledged later, when the recorder has flushed it.
    """

    def __init__(self, stats: StatsCollector) -> None:
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls(crawler.stats)
        crawler.signals.connect(pipeline._dropped, signals.item_dropped)
        crawler.signals.connect(pipeline._failed, signals.item_error)
        return pipeline

    def process_item(self, item: PageItem) -> dict[str, object]:
        page = _page_of(item)
        row, record = page.row, None
        if (body := item.body) is not None:
            assert page.content is not None and row.hash is not None and row.status is not None
            page.content.hash, page.content.stored_at = row.hash, row.at
            record = response_record(row.url, row.at, row.status, item.headers, body, row.hash)
        item.visit.record(page, record)
        self._stats.inc_value("item_scraped_count")
        self._stats.inc_value(f"tasks/{row.outcome}")
        if row.reason:
            self._stats.inc_value(f"tasks/{row.outcome}/{row.reason}")
        return row.as_json()

    def _dropped(self, item: Any, exception: Exception) -> None:
        """An item that never got here would keep its execution from ending."""
        if isinstance(item, PageItem) and not item.visit.concluded:
            verdict = permanent(
                Reason.INTERNAL, f"an item pipeline raised {type(exception).__name__}"
            )
            self.process_item(PageItem(item.url, item.visit, verdict, outcome=Outcome.FAILED))

    def _failed(self, item: Any, failure: Failure) -> None:
        self._dropped(item, failure.value)  # type: ignore[arg-type]


def _page_of(item: PageItem) -> Page:
    visit, task, verdict = item.visit, item.visit.task, item.verdict
    assert item.outcome is not None
    kept = visit.known if item.outcome is Outcome.UNCHANGED else None
    content = item.content
    if kept and (stored := kept.content):
        of_the_body = {
            name: getattr(stored, name)
            for name in ("hash", "size", "charset", "safe_to_parse", "stored_at")
        }
        content = replace(content, **of_the_body) if content else stored
    row = TaskRow(
        url=task.url,
        outcome=item.outcome,
        reason=verdict.reason if verdict else None,
        error=verdict.error if verdict else None,
        detail=verdict.detail if verdict else visit.remark,
        status=visit.status,
        depth=task.depth,
        attempts=task.attempts,
        found_on=task.found_on,
        redirects_to=visit.redirects_to,
        title=content.title if content else item.title,
        content_type=content.content_type if content else item.content_type,
        hash=item.hash,
        at=datetime.now(UTC),
        warning=Warn.EMPTY_SHELL if content and content.shell else None,
        earlier_attempts=task.earlier_attempts() if task.failures else (),
    )
    page = Page(
        visit.run.execution.serial,
        row,
        task.second_visit,
        visit.redirect,
        item.passing_links,
        content,
        item.validators,
        kept.body if kept else None,
        item.withheld_links,
        task.trap_state,
        bool(kept and kept.content != content),
        visit.known.stored_version() if visit.known and item.outcome is Outcome.CHANGED else None,
        alt=task.alt,
        action_links=kept.action_links if kept and not item.content else item.action_links,
    )
    if least_s := visit.run.options.fast_crawl_s:
        in_a_pass = visit.run.execution.is_fast
        note_visit(page, visit.known, now=visit.now(), least_s=least_s, in_a_pass=in_a_pass)
    return page
