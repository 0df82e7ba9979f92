"""What all spiders share: each response gives links for the scheduler and one item."""

from asyncio import to_thread
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import load_object
from twisted.python.failure import Failure

from crawlerproj.core.extract.media_types import HTML_TYPES, declared_type, sniffed_type
from crawlerproj.core.extract.page_facts import sample_of
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.outcome import Verdict
from crawlerproj.core.model.page import Sample, SitemapNote, hash_of
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.fast_pass import fresh_links_of
from crawlerproj.core.policy.scope import LinkRule
from crawlerproj.core.policy.sitemap_rules import is_worth_following, sitemaps_after
from crawlerproj.engine.internals import header
from crawlerproj.engine.response_facts import sitemap_in
from crawlerproj.items import PageItem, verdict_item
from crawlerproj.scheduler import scheduler_of
from crawlerproj.spiders.learning import learn_from
from crawlerproj.spiders.parse_response import read_response
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.assignment import Assignment
from crawlerproj.worker.page_work import LARGE_BYTES
from crawlerproj.worker.scrapy_requests import TaskEnded, internal_error, task_of
from crawlerproj.worker.task_fetch import TaskFetch


class FrontierSpider(Spider):
    opened_backends: Backends | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        # A user's own ADDONS replaces the project's, and these spiders cannot run without ours.
        addon = load_object("crawlerproj.Addon")
        crawler.settings.setdefault_in_component_priority_dict("ADDONS", addon, 0)
        return super().from_crawler(crawler, *args, **arguments)

    @classmethod
    def is_extended(cls) -> bool:
        """Tell whether a subclass has callbacks of the user's own."""
        return False

    def check_arguments(self) -> None:
        """Raise BadInput for a mistake in the arguments, before any server is started."""

    def assignment(self, backends: Backends) -> Assignment:
        raise NotImplementedError

    def link_rule(self, fetch: TaskFetch) -> LinkRule:
        """Return the rule of the strategy that this task's crawler has."""
        raise NotImplementedError

    async def start(self) -> AsyncIterator[Any]:
        """Yield nothing, since start URLs go into the frontier like any link."""
        return
        yield

    def parse_task(self, response: Response) -> Any:
        return self._item_for(response)

    async def parse_sitemap(self, response: Response) -> None:
        fetch = _task_behind(response.request)
        try:
            note, tasks = await self._read_sitemap(response, fetch)
        except Exception as error:
            note, tasks = _unread_sitemap(fetch, internal_error(fetch.url, error))
        self._finish_sitemap(fetch, note, tasks)

    def report_failure(self, failure: Failure) -> Any:
        """Turn a skip, a redirect or a failure into an item, as every task needs its row."""
        fetch, error = _task_behind(failure.request), failure.value  # type: ignore[attr-defined]
        assert error is not None
        if fetch.concluded:
            return None
        verdict = (
            error.verdict if isinstance(error, TaskEnded) else internal_error(fetch.url, error)
        )
        if fetch.is_page:
            return self._follow_links(verdict_item(fetch, verdict))
        self._finish_sitemap(fetch, *_unread_sitemap(fetch, verdict))
        return None

    async def _item_for(self, response: Response) -> PageItem:
        fetch = _task_behind(response.request)
        try:
            item = await read_response(response, fetch)
            if item.body and len(item.body) > LARGE_BYTES and not item.hash:
                item.hash = await to_thread(hash_of, item.body)  # Pipelines run on the loop.
            tasks = await fetch.work.in_turns(fetch, self._steps_after(item))
            return self._queue_links(item, tasks)
        except TaskEnded as error:
            verdict = error.verdict
        except Exception as error:
            verdict = internal_error(fetch.url, error)
        return self._follow_links(verdict_item(fetch, verdict))

    def _follow_links(self, item: PageItem) -> PageItem:
        return self._queue_links(item, [task for step in self._steps_after(item) for task in step])

    def _steps_after(self, item: PageItem) -> Iterator[list[Task]]:
        fetch, page = item.fetch, item.page
        if fetch.options.fast_crawl:
            page.fresh_links = fresh_links_of(page, fetch.known)
        if item.worth and not item.wall:
            fetch.admission.machinery.note_links_of(item.url, item.worth)
        return fetch.admission.steps_after(page, self.link_rule(fetch))

    def _queue_links(self, item: PageItem, tasks: list[Task]) -> PageItem:
        scheduler_of(self.crawler).enqueue_links(item.fetch, tasks)
        return learn_from(item, tasks)

    async def _read_sitemap(
        self, response: Response, fetch: TaskFetch
    ) -> tuple[SitemapNote, list[Task]]:
        url = fetch.url
        sitemap = await sitemap_in(response.body, fetch, with_dates=fetch.execution.is_fast)
        if sitemap is None or fetch.task.kind is Kind.PROBE:
            sample = await _sample_in(response, fetch)
            return SitemapNote(url, problem="it is no sitemap or feed", sample=sample), []
        steps = fetch.admission.listed(sitemap.urls, url, sitemap.dates, self.link_rule(fetch))
        pages = await fetch.work.in_turns(fetch, steps)
        note = SitemapNote(url, len(sitemap.urls), len(sitemap.sitemaps), sitemap.problem)
        return note, pages + sitemaps_after(fetch.task, sitemap.sitemaps)

    def _finish_sitemap(self, fetch: TaskFetch, note: SitemapNote, tasks: list[Task]) -> None:
        scheduler_of(self.crawler).enqueue_links(fetch, tasks)
        fetch.finish_sitemap(note)


def _task_behind(request: Request | None) -> TaskFetch:
    fetch = request and task_of(request)
    assert fetch
    return fetch


async def _sample_in(response: Response, fetch: TaskFetch) -> Sample | None:
    """Describe the answer to a guessed URL, which is what the site sends for "not found"."""
    content_type, body = header(response, b"Content-Type"), response.body
    is_a_page = sniffed_type(declared_type(content_type), body) in HTML_TYPES
    fits = len(body) <= fetch.options.byte_limit(html=True)
    if fetch.task.kind is Kind.SITEMAP or not (is_a_page and fits):
        return None
    arguments = body, fetch.url, content_type, fetch.scope.link_identity
    return await fetch.work.compute(fetch, len(body), sample_of, *arguments)


def _unread_sitemap(fetch: TaskFetch, verdict: Verdict) -> tuple[SitemapNote, list[Task]]:
    if target := fetch.notes.redirects_to:
        onward = [target] if is_worth_following(fetch.task, target) else []
        note = SitemapNote(fetch.url, problem=f"it redirects to {target}")
        return note, sitemaps_after(fetch.task, onward)
    problem = ": ".join(filter(None, (verdict.reason, verdict.detail)))
    return SitemapNote(fetch.url, problem=problem), []


def take_flag(arguments: dict[str, Any], name: str, *, default: bool) -> bool:
    try:
        return TypeAdapter(bool).validate_python(arguments.pop(name, default))
    except ValidationError:
        raise BadInput(f"{name} must be 1 or 0") from None
