"""Reads the summary of a crawler's pages, together with what fast passes have written since."""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.page import Page
from crawlerproj.processing.summaries import MOST_NEWER, request_summaries
from crawlerproj.processing.summaries.link_index import Lead, Sources, look_up
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.summaries import StoredSummary

PAGES, GRAPH = "pages", "graph"
_MOST_PASSES = 100
_EXAMPLES = 10


def basis_of(records: Records, ended: Execution) -> str:
    """Name the state in which an execution left the pages. Confirming a removal changes it."""
    tally = ended.tally or records.tally(ended.id)
    figures = sorted((tally.counts | tally.warnings).items())
    return " ".join([ended.id, *(f"{name}={count}" for name, count in figures)])


def summary_of(records: Records, execution: Execution, kind: str = PAGES) -> StoredSummary | None:
    """Return the summary that was made after this execution, whatever has happened since."""
    found = records.summaries.find(execution.crawler.id, kind) if execution.state.ended else None
    if found and found.facts["execution"] == execution.id:
        return found if found.facts["basis"] == basis_of(records, execution) else None
    return None


def graph_view(records: Records, crawler: Crawler, *, by_site: bool) -> bytes | None:
    """Return the viewer's page for the last execution that has ended, if it was made."""
    latest = records.executions.latest(crawler)
    if latest and not latest.state.ended:
        latest = records.executions.numbered(crawler, latest.number - 1)
    found = latest and summary_of(records, latest, GRAPH)
    if not found or found.facts["serial"] < records.executions.last_ended_serial(crawler.id):
        request_summaries(records, crawler.id, of_pages=True)
    return found.part("sites" if by_site else "pages") if found else None


@dataclass(frozen=True)
class PageSummary:
    stored: StoredSummary
    newer: dict[str, Page]  # These take the place of what the summary says of their URLs.

    @classmethod
    def find(
        cls, records: Records, crawler: Crawler, execution: Execution | None = None
    ) -> "PageSummary | None":
        """Return the pages as they are now. An `execution` has to be the latest full one."""
        latest = records.executions.latest(crawler)
        if not (latest and latest.state.ended) or (execution and execution.id != latest.id):
            return None
        if stored := summary_of(records, latest):
            passes = records.executions.ids_after(crawler.id, stored.facts["serial"], _MOST_PASSES)
            urls = None if passes is None else records.rows.urls_in(passes, MOST_NEWER)
            if urls is not None:
                newer = records.pages.find([(crawler.id, url) for url in urls])
                return cls(stored, {url: page for (_, url), page in newer.items()})
        request_summaries(records, crawler.id, of_pages=True)
        return None

    def count_stored(self) -> int:
        before = self.stored.part("stored").split("\n") if self.newer else []
        kept: int = self.stored.facts["stored"] - sum(url in self.newer for url in before)
        return kept + sum(bool(page.body) for page in self.newer.values())

    def html_titles(self) -> Iterator[tuple[str, str | None]]:
        """Yield the URL and title of each stored HTML page, in URL order."""
        before = zip(*self.stored.part("html"), strict=True)
        kept = (entry for entry in before if entry[0] not in self.newer)
        newer = sorted(entry for page in self.newer.values() if (entry := html_title(page)))
        return heapq.merge(kept, newer) if self.newer else before

    def linking(self, urls: Collection[str]) -> dict[str, list[str]]:
        """Return the pages that link to each URL, except for the `newer` ones."""
        return {url: self._linking(found) for url, found in look_up(self.stored, urls).items()}

    def linking_with_examples(self, urls: Collection[str]) -> tuple[list[str], set[str]]:
        """Return the pages that link to any URL, and the shallowest that lead there in each way."""
        sources = [each for found in look_up(self.stored, urls).values() for each in found]
        by_lead: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))
        for lead, packed in sources:
            by_lead[lead].frombytes(packed)
        most = _EXAMPLES + len(self.newer)
        examples = (
            [url for url in self._named(sorted(numbers)[:most]) if url not in self.newer]
            for numbers in by_lead.values()
        )
        return self._linking(sources), {url for each in examples for url in each[:_EXAMPLES]}

    def _linking(self, sources: Sources) -> list[str]:
        numbers = array("I", b"".join(packed for lead, packed in sources if lead != Lead.REDIRECT))
        return list(filterfalse(self.newer.__contains__, self._named(numbers)))

    def _named(self, numbers: Iterable[int]) -> Iterable[str]:
        return map(self._urls.__getitem__, numbers) if numbers else ()

    @cached_property
    def _urls(self) -> list[str]:
        urls: list[str] = self.stored.part("numbered").split("\n")
        return urls


def html_title(page: Page) -> tuple[str, str | None] | None:
    if page.body and page.content and page.content.content_type in HTML_TYPES:
        return page.row.url, page.content.title
    return None


def html_titles(records: Records, crawler: Crawler) -> Iterator[tuple[str, str | None]]:
    """Yield the URL and title of each stored HTML page, in URL order."""
    summary = PageSummary.find(records, crawler)
    return summary.html_titles() if summary else records.pages.html_titles(crawler.id)
