"""The standing worker: it serves every execution that no process is attached to."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy_redis.spiders import RedisMixin

from crawlerproj.control.coordinator.fast_passes import FastPasses
from crawlerproj.control.coordinator.retention import Retention
from crawlerproj.control.coordinator.scheduled_runs import Schedules
from crawlerproj.control.coordinator.sweeping import Sweep
from crawlerproj.control.coordinator.tidying import Tidying
from crawlerproj.control.operations.mapping import AbandonedMaps
from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.validation import unknown_key
from crawlerproj.core.policy.scope import LinkRule
from crawlerproj.processing.backlog import crawlers_to_process
from crawlerproj.spiders import all_pages, specific_pages, sub_pages
from crawlerproj.spiders.base import FrontierSpider, take_flag
from crawlerproj.spiders.message_reader import MessageReader
from crawlerproj.spiders.start_urls import StartUrls
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import PeriodicJob
from crawlerproj.worker.assignment import Assignment, worker_of
from crawlerproj.worker.task_fetch import TaskFetch

_RULES = {
    spider.strategy: spider.follows
    for spider in (
        specific_pages.SpecificPagesSpider,
        sub_pages.SubPagesSpider,
        all_pages.AllPagesSpider,
    )
}


class WorkerSpider(RedisMixin, FrontierSpider):  # type: ignore[misc]
    """Takes `redis_key`, and `coordinate=0` or `process=0` to leave those jobs to others."""

    name = "worker"
    _messages: MessageReader
    _coordinates: bool
    _processes: bool
    _scrapyd_job: str | None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        spider: Self = super().from_crawler(crawler)
        spider._coordinates = take_flag(arguments, "coordinate", default=True)
        spider._processes = take_flag(arguments, "process", default=True)
        spider.redis_key = arguments.pop("redis_key", None)
        if unknown := [key for key in arguments if not key.startswith("_")]:
            raise BadInput(unknown_key(unknown[0], ["coordinate", "process", "redis_key"]))
        spider.opened_backends = arguments.get("_backends")
        spider._scrapyd_job = arguments.get("_job")
        return spider

    def link_rule(self, fetch: TaskFetch) -> LinkRule:
        return _RULES[fetch.options.strategy]

    def assignment(self, backends: Backends) -> Assignment:
        try:
            self.setup_redis(self.crawler)
        except (ValueError, KeyError, TypeError) as error:
            raise BadInput(f"a scrapy-redis setting is wrong: {error}") from error
        self._messages = MessageReader(backends, self.redis_key, self.settings)
        encoding = self.redis_encoding or "utf-8"
        jobs: list[PeriodicJob] = [StartUrls(self._messages, encoding, job=self._scrapyd_job)]
        if self._coordinates:
            jobs += [Schedules(), FastPasses(), Sweep(), Retention(), Tidying(), AbandonedMaps()]
            if backends.settings.autoscaling_group:
                from crawlerproj.control.ec2.fleet_sizing import FleetSizing

                jobs.append(FleetSizing(backends.settings))
        return Assignment(None, processes=self._processes, jobs=jobs)

    def spider_idle(self) -> None:
        """Do nothing. scrapy-redis would read messages here, but StartUrls does, also when busy."""

    async def start(self) -> AsyncIterator[Any]:
        if self.max_idle_time:
            self._idle_watch = asyncio.create_task(self._close_when_idle())
        return
        yield

    async def _close_when_idle(self) -> None:
        worker, busy_at = worker_of(self.crawler).state, time.monotonic()
        while not worker.done and time.monotonic() - busy_at < self.max_idle_time:
            await asyncio.sleep(0.5)
            if await self._has_work():
                busy_at = time.monotonic()
        worker.finish()

    async def _has_work(self) -> bool:
        """Tell whether anything is left, counting tasks that wait for a retry or a lease."""
        records = worker_of(self.crawler).backends.records
        try:
            return await asyncio.to_thread(
                lambda: (
                    self._messages.waiting() > 0
                    or records.executions.any_wanting_workers()
                    or (self._processes and bool(crawlers_to_process(records)))
                )
            )
        except Unavailable:
            return True
