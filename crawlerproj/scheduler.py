"""Scrapy's scheduler: links go in, and requests come out by the fair quotas."""

import asyncio
import contextlib
import gc
import logging
import resource
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol, Self, cast

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlerproj.addon import worker_of
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.quotas import allocate
from crawlerproj.engine.internals import fail_without_download, wake_engine
from crawlerproj.engine.robots_download import download_robots
from crawlerproj.stores.frontier.messages import Build
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.fetch import SlotFetch
from crawlerproj.worker.robots_fetch import RobotsFetch
from crawlerproj.worker.scrapy_requests import TaskEnded, fetch_of, request_for
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)


class Callbacks(Protocol):
    """The methods of a spider that a task's response or failure is sent to."""

    def parse(self, response: Response) -> Any: ...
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
            if state.ready or (state.open and not state.stopped)
        }
        if any(state.ready for state in states.values()):
            free = dispatcher.capacity - dispatcher.open
            demands = [state.demand(free) for state in states.values()]
            granted = allocate(dispatcher.capacity, demands, dispatcher.shares)
            self._grants.extend(states[execution].build for execution in granted)
        return bool(self._grants)


class FairScheduler(BaseScheduler):
    """Scrapy asks for requests synchronously, so they come from buffers that the worker fills."""

    _callbacks: Callbacks

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        self._quotas = QuotaAllocator()
        self._robots_downloads: set[asyncio.Task[None]] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        _tune_the_process()
        self._callbacks = cast(Callbacks, spider)
        connect = self._crawler.signals.connect
        connect(self._name_the_reason, signals.spider_idle)
        # Signals keep the pace and the slots, so that neither depends on any middleware.
        connect(self._count_in_the_pace, signals.request_reached_downloader)
        connect(self._free_the_slot, signals.response_received)
        self._worker.start(partial(wake_engine, self._crawler))

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._worker.stop())

    def has_pending_requests(self) -> bool:
        return not (self._worker.state.done or self._worker.state.draining)

    def enqueue_request(self, request: Request) -> bool:
        logger.warning("Dropped %s: requests come only from the frontier.", request.url)
        return False

    def enqueue_links(self, found_by: TaskFetch, tasks: list[Task]) -> None:
        """Queue all that one response leads to. Only a task that is leased becomes a Request."""
        self._worker.enqueue(found_by.build, tasks)

    def next_request(self) -> Request | None:
        dispatcher = self._worker.open_dispatcher()
        while dispatcher and (fetch := self._quotas.next_fetch(dispatcher)):
            if isinstance(fetch, RobotsFetch):
                download = asyncio.ensure_future(download_robots(self._crawler, fetch))
                self._robots_downloads.add(download)
                download.add_done_callback(self._robots_downloads.discard)
                continue
            assert isinstance(fetch, TaskFetch)
            spider = self._callbacks
            callback = spider.parse if fetch.is_page else spider.parse_sitemap
            request = request_for(fetch, callback=callback, errback=spider.report_failure)
            if fetch.verdict_without_request is None:
                return request
            fail_without_download(self._crawler, request, TaskEnded(fetch.verdict_without_request))
        return None

    def _count_in_the_pace(self, request: Request) -> None:
        fetch_of(request).note_sent()

    def _free_the_slot(self, request: Request) -> None:
        fetch_of(request).free_connection()

    def _name_the_reason(self) -> None:
        if not self._worker.state.done:
            raise CloseSpider("shutdown")


def scheduler_of(crawler: Crawler) -> FairScheduler:
    return cast(FairScheduler, crawler.engine.scheduler)


def _tune_the_process() -> None:
    # What is loaded by now stays, and the collector need not walk through it again and again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    # Calls that wait for a store which is down must not use up the threads.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # Each connection is an open file.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
