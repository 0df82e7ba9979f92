"""Scrapy's scheduler, backed by the frontier in Redis."""

import asyncio
import contextlib
import gc
import logging
import resource
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawlerproj.items import request_for
from crawlerproj.spiders.base import FrontierSpider

logger = logging.getLogger(__name__)


class FairScheduler(BaseScheduler):
    """Scrapy asks for requests synchronously, so they come from a buffer that the worker fills."""

    def __init__(self, crawler: Crawler, spider: FrontierSpider) -> None:
        self._crawler = crawler
        self._spider = spider
        self._worker = spider.worker

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        assert isinstance(crawler.spider, FrontierSpider)
        return cls(crawler, crawler.spider)

    def open(self, spider: Spider) -> None:
        _tune_the_process()
        self._crawler.signals.connect(self._name_the_reason, signals.spider_idle)
        self._worker.start(self._wake_engine)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._worker.stop())

    def has_pending_requests(self) -> bool:
        return not (self._worker.done or self._worker.draining)

    def enqueue_request(self, request: Request) -> bool:
        logger.warning("Dropped %s: requests come only from the frontier.", request.url)
        return False

    def next_request(self) -> Request | None:
        if (visit := self._worker.next_visit()) is None:
            return None
        spider = self._spider
        callback = spider.parse if visit.task.is_page else spider.parse_sitemap
        return request_for(visit, callback=callback, errback=spider.report_failure)

    def _name_the_reason(self) -> None:
        if not self._worker.done:
            raise CloseSpider("shutdown")

    def _wake_engine(self) -> None:
        # An idle engine asks only every five seconds, and has no public way to be told sooner.
        if slot := self._crawler.engine._slot:
            slot.nextcall.schedule()


def _tune_the_process() -> None:
    # What is loaded by now stays, and the collector need not walk through it again and again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    # Calls that wait for a store which is down must not use up the threads.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # Each connection is an open file.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
