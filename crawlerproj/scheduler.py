"""Scrapy's scheduler: links go in, and requests come out by the fair quotas."""

import asyncio
import contextlib
import gc
import logging
import resource
from collections import deque
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, Self, cast

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.quotas import allocate
from crawlerproj.engine.internals import fail_without_download, is_closing, wake_engine
from crawlerproj.engine.robots_download import download_robots
from crawlerproj.engine.task_runner import TaskRunner
from crawlerproj.stores.frontier.messages import Build
from crawlerproj.worker.assignment import worker_of
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.fetch import SlotFetch
from crawlerproj.worker.leaving import FINISHED
from crawlerproj.worker.request_fetch import RequestFetch
from crawlerproj.worker.robots_fetch import RobotsFetch
from crawlerproj.worker.scrapy_requests import TaskEnded, request_for
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)
_OUT_OF_ROOM = "max_pages"


class Callbacks(Protocol):
    """The methods of a spider that a task's response or failure is sent to."""

    def parse_task(self, response: Response) -> Any: ...
    def parse_sitemap(self, response: Response) -> Any: ...
    def report_failure(self, failure: Failure) -> Any: ...


class QuotaAllocator:
    """Divides the free slots between the executions at hand, and hands them out one by one."""

    def __init__(self) -> None:
        self._grants: deque[Build] = deque()

    def next_fetch(self, dispatcher: Dispatcher) -> SlotFetch | None:
        if dispatcher.open >= dispatcher.capacity or not dispatcher.holds_leases():
            return None
        while self._grants or self._allocate(dispatcher):
            if fetch := dispatcher.start(self._grants.popleft()):
                return fetch
        return None

    def _allocate(self, dispatcher: Dispatcher) -> bool:
        states = {
            state.execution.id: state
            for state in dispatcher.executions.values()
            if (state.ready or (state.open and not state.stopped))
            and not dispatcher.is_behind(state)
        }
        if any(state.ready for state in states.values()):
            free = dispatcher.capacity - dispatcher.open
            demands = [state.demand(free) for state in states.values()]
            # Executions that are left out may still hold slots.
            capacity = free + sum(demand.held for demand in demands)
            granted = allocate(capacity, demands, dispatcher.shares)
            self._grants.extend(states[execution].build for execution in granted)
        return bool(self._grants)


class FairScheduler(BaseScheduler):
    """Scrapy asks for requests synchronously, so they come from buffers that the worker fills."""

    _callbacks: Callbacks

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        self._quotas = QuotaAllocator()
        self._background: set[asyncio.Task[None]] = set()
        outbox = self._worker.state.outbox
        # Only an execution that runs a user's code has one.
        self.runner = TaskRunner(crawler, self._worker, outbox) if outbox else None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None] | None:
        _tune_the_process()
        self._callbacks = cast(Callbacks, spider)
        self._crawler.signals.connect(self._name_the_reason, signals.spider_idle)
        self._worker.start(self._wake)
        users_filter = self.runner and self.runner.intake.users_filter
        return users_filter.open() if users_filter else None

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    def has_pending_requests(self) -> bool:
        state = self._worker.state
        if self.runner and self.runner.running:
            return True
        is_settled = state.spider_decides_the_end and state.outbox and state.outbox.settled
        return not (state.done or state.draining or is_settled)

    def enqueue_request(self, request: Request) -> bool:
        """Queue a request of the user's code. The built-in spiders queue links instead."""
        if self.runner:
            return self.runner.submit(request)
        logger.error("Dropped %s: only your own spider or `parse_page` can add requests.", request)
        return False

    def enqueue_links(self, found_by: TaskFetch, tasks: list[Task]) -> None:
        """Queue all that one response leads to. Only a task that is leased becomes a Request."""
        self._worker.enqueue(found_by.build, tasks)

    def next_request(self) -> Request | None:
        dispatcher = self._worker.open_dispatcher()
        while dispatcher and (fetch := self._quotas.next_fetch(dispatcher)):
            if isinstance(fetch, RobotsFetch):
                runner = self.runner
                self._in_background(
                    runner.download_robots(fetch)
                    if runner
                    else download_robots(self._crawler, fetch)
                )
                continue
            if self.runner and isinstance(fetch, RequestFetch):
                self.runner.start(fetch)
                continue
            assert isinstance(fetch, TaskFetch)
            spider = self._callbacks
            callback = spider.parse_task if fetch.is_page else spider.parse_sitemap
            request = request_for(fetch, callback=callback, errback=spider.report_failure)
            if self.runner and fetch.is_page:
                self.runner.start(fetch, request)
            elif verdict := fetch.verdict_without_request:
                fail_without_download(self._crawler, request, TaskEnded(verdict))
            else:
                return request
        return None

    async def _close(self, reason: str) -> None:
        if users_filter := self.runner and self.runner.intake.users_filter:
            await ensure_awaitable(users_filter.close(reason))
        await self._worker.stop(FINISHED if reason == _OUT_OF_ROOM else reason)

    def _wake(self) -> None:
        wake_engine(self._crawler)
        # A user's spider may never fall idle: `start` may be endless, or it waits for messages.
        reason = self.runner and self._reason_to_close()
        if reason and self._crawler.engine.running and not is_closing(self._crawler):
            self._in_background(self._crawler.engine.close_spider_async(reason=reason))

    def _reason_to_close(self) -> str | None:
        state = self._worker.state
        if not state.spider_decides_the_end:
            return None
        if state.done or state.draining:
            return "shutdown"
        is_full = state.attached_status and state.attached_status.capped
        return _OUT_OF_ROOM if is_full and not self.has_pending_requests() else None

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.ensure_future(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    def _name_the_reason(self) -> None:
        state = self._worker.state
        if reason := self._reason_to_close() or (state.draining and not state.done and "shutdown"):
            raise CloseSpider(reason)


def scheduler_of(crawler: Crawler) -> FairScheduler:
    return cast(FairScheduler, crawler.engine.scheduler)


def runner_of(crawler: Crawler) -> TaskRunner:
    runner = scheduler_of(crawler).runner
    assert runner is not None
    return runner


def _tune_the_process() -> None:
    # What is loaded by now stays, and the collector need not walk through it again and again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    # Calls that wait for a store which is down must not use up the threads.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # Each connection is an open file.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
