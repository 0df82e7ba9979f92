"""Takes a task through Scrapy's downloader and scraper, and knows when all its output is in.

Scrapy's engine does the same, but has no signal for "this callback and its items are done".
"""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Coroutine
from typing import Any, Protocol

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlerproj.core.model.item import ItemBatch
from crawlerproj.core.model.outcome import Outcome, Reason, Verdict, permanent
from crawlerproj.core.model.task import Kind, RequestTask
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.engine import internals
from crawlerproj.engine.payloads import Refused
from crawlerproj.engine.request_intake import RequestIntake
from crawlerproj.engine.robots_download import download_robots
from crawlerproj.engine.scrapy_errors import exception_for, verdict_for
from crawlerproj.engine.standalone_requests import is_private_site
from crawlerproj.engine.task_output import TaskOutput, current_output, producing
from crawlerproj.items import PageItem
from crawlerproj.worker.outbox import Outbox
from crawlerproj.worker.request_fetch import RequestFetch
from crawlerproj.worker.robots_fetch import RobotsFetch
from crawlerproj.worker.scrapy_requests import TaskEnded, http_url_of, internal_error, tie
from crawlerproj.worker.task_fetch import TaskFetch
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)
_MOST_REPLACEMENTS = 20
_Result = Response | Request | Failure


class Recorder(Protocol):
    async def judge(self, item: PageItem) -> PageItem:
        """Decide whether a strategy spider's page is new, changed, unchanged or a notice."""

    async def record(
        self, fetch: TaskFetch, result: Response | Verdict | None, output: TaskOutput
    ) -> None:
        """Store a task's row, page and items. `result` is None if `output` has the page."""


class TaskRunner:
    recorder: Recorder  # The pipeline that stores results sets this.

    def __init__(self, crawler: Crawler, worker: Worker, outbox: Outbox) -> None:
        self._crawler = crawler
        self._worker = worker
        self._outbox = outbox
        self.intake = RequestIntake(crawler, worker, outbox)
        self.running: set[asyncio.Task[None]] = set()
        crawler.signals.connect(self._note_callback_error, signals.spider_error)
        crawler.signals.connect(self._note_pipeline_error, signals.item_error)

    def submit(self, request: Request) -> bool:
        """Make a task of the request. Return False if it is dropped."""
        parent, url = self.intake.parent(), http_url_of(request)
        if url and parent.from_the_web:
            parent.links[url] = None
        if (key := self.intake.new_key(request, parent)) is None:
            return False
        if url:
            return self.intake.add(request, url, key, parent)
        # A request for no site, such as a file: or data: one, runs here as a part of its parent.
        output = TaskOutput(key, parent.url, parent.depth + 1, parent.private, parent.page)
        output.from_the_web = parent.from_the_web
        if not internals.is_closing(self._crawler):
            task = self._spawn(self._run_local(request, output))
            parent.local_requests += [task] if parent.from_the_web else []
        return True

    def start(self, fetch: TaskFetch, request: Request | None = None) -> None:
        """Run a user's request, or else a strategy spider's own `request` for a page."""
        self._spawn(self._run(fetch, request))

    async def download_robots(self, fetch: RobotsFetch) -> None:
        """Download robots.txt with the proxy and the reach of the request that waits for it."""
        task, waiting = fetch.waiting_task, None
        if isinstance(task, RequestTask):
            fetch.started_private = await self._is_private(task)
            with contextlib.suppress(Exception):  # The task itself will report that.
                waiting = self.intake.payloads.unpack(task.payload)
        await download_robots(self._crawler, fetch, waiting)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.get_running_loop().create_task(work, context=contextvars.Context())
        self.running.add(task)
        internals.keep_engine_open(self._crawler, task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self.running.discard(task)
        internals.let_engine_close(self._crawler, task)
        self._worker.end_on_a_crash(task)

    async def _run(self, fetch: TaskFetch, request: Request | None) -> None:
        task, result = fetch.task, None
        output = TaskOutput(task.id, task.url, task.depth, False, task.url, from_the_web=True)
        with producing(output):
            if isinstance(fetch, RequestFetch):
                if (result := await self._run_request(fetch, output)) is None:
                    return
            else:
                assert request is not None
                await self._run_page(fetch, request)
                if output.page_item is None and fetch.concluded:
                    return
            if output.local_requests:
                await asyncio.wait(output.local_requests)
        if output.interrupted:
            fetch.finish().withdraw()
        else:
            await self.recorder.record(fetch, result, output)
        self._worker.sync_soon()

    async def _run_page(self, fetch: TaskFetch, request: Request) -> None:
        verdict = fetch.verdict_without_request
        result = (
            internals.failure_of(TaskEnded(verdict)) if verdict else await self._download(request)
        )
        assert not isinstance(result, Request)  # The downloader follows up on our own requests.
        await internals.scrape(self._crawler, result, request)

    async def _run_request(
        self, fetch: RequestFetch, output: TaskOutput
    ) -> Response | Verdict | None:
        """Return the response or the verdict, or None if the task has gone back to its queue."""
        task = fetch.task
        if task.refusal:
            return fetch.verdict_without_request
        try:
            request = self.intake.payloads.unpack(task.payload)
        except Exception as error:  # The spider's code may have changed since it was saved.
            return internal_error(task.url, error)
        output.page = task.page
        output.private = fetch.started_private = await self._is_private(task)
        self._crawler.stats.inc_value("scheduler/dequeued")
        result: _Result
        if verdict := fetch.verdict_without_request:
            result = internals.failure_of(exception_for(verdict))
        else:
            request, result = await self._answer(fetch, request)
        if fetch.concluded:
            return None
        if isinstance(result, Request):
            return self._follow_up(fetch, request, result, output)
        if fetch.status:
            fetch.note_origin_up()
        fetch.finish()
        ending = verdict_for(result.value) if isinstance(result, Failure) else result  # type: ignore[arg-type]
        await internals.scrape(self._crawler, result, request)
        return ending

    async def _run_local(self, request: Request, output: TaskOutput) -> None:
        with producing(output):
            result = await self._download(request)
            if isinstance(result, Request):
                self._crawler.engine.crawl(result)
            else:
                await internals.scrape(self._crawler, result, request)
            if output.local_requests:
                await asyncio.wait(output.local_requests)
        if output.items:
            url = output.url or request.url[:2000]
            self._outbox.add_items(ItemBatch(output.key, url, output.items, output.page))

    async def _is_private(self, task: RequestTask) -> bool:
        if task.private is not None:
            return task.private
        private = await is_private_site(task.url)
        self.intake.starts_are_private = private and self.intake.starts_are_private is not False
        return private

    async def _answer(self, fetch: RequestFetch, request: Request) -> tuple[Request, _Result]:
        """Download the request, or what middlewares put in its place before it is sent."""
        for _ in range(_MOST_REPLACEMENTS):
            tie(request, fetch)
            result = await self._download(request)
            tie(request, None)
            if not isinstance(result, Request) or fetch.sent_at or fetch.concluded:
                return request, result
            url = http_url_of(result)
            if _is_a_redirect(request, result) or not url or origin_of(url) != origin_of(fetch.url):
                return request, result
            request = result
        endless = permanent(Reason.INTERNAL, "middlewares replace the request again and again")
        return request, internals.failure_of(exception_for(endless))

    def _follow_up(
        self, fetch: RequestFetch, sent: Request, following: Request, output: TaskOutput
    ) -> Verdict | None:
        """Deal with a request that a middleware has returned: a retry, or else a redirect."""
        self.intake.payloads.without_unsaved_meta(following)
        repeats = following.dont_filter and http_url_of(following) == http_url_of(sent)
        if repeats and following.method == sent.method and not _is_a_redirect(sent, following):
            try:
                fetch.task.payload = self.intake.payloads.pack(following)
            except Refused as refusal:
                logger.error("Refused the retry of %s: %s.", following, refusal)
                return permanent(Reason.UNSTORABLE, str(refusal))
            self._outbox.revise(fetch.task)
            fetch.try_later(f"http_{fetch.status}" if fetch.status else fetch.failure)
            return None
        fetch.notes.redirects_to = http_url_of(following) or following.url[:2000]
        output.depth -= 1  # A redirect is no link hop.
        output.not_before = fetch.redirect_due
        output.is_message = fetch.task.kind is Kind.MESSAGE
        self._crawler.engine.crawl(following)
        return Verdict(Outcome.REDIRECTED)

    async def _download(self, request: Request) -> _Result:
        try:
            return await internals.download_once(self._crawler, request)
        except Exception:
            return internals.failure_of()

    def _note_callback_error(self, failure: Failure) -> None:
        _note_error("the spider", failure)

    def _note_pipeline_error(self, failure: Failure) -> None:
        _note_error("an item pipeline", failure)


def _note_error(who: str, failure: Failure) -> None:
    if output := current_output():
        output.error = output.error or f"{who} raised {type(failure.value).__name__}"


def _is_a_redirect(request: Request, following: Request) -> bool:
    return following.meta.get("redirect_times") != request.meta.get("redirect_times")
