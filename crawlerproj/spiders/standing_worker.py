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
from crawlerproj.control.ec2.fleet_sizing import FleetSizing
from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.validation import unknown_key
from crawlerproj.processing.backlog import crawlers_to_process
from crawlerproj.spiders.base import FrontierSpider, backends_of, off_the_loop, take_flag
from crawlerproj.spiders.start_urls import StartUrls
from crawlerproj.stores.periodic_jobs import PeriodicJob
from crawlerproj.worker.worker import Worker


class WorkerSpider(RedisMixin, FrontierSpider):  # type: ignore[misc]
    """Takes `redis_key`, and `coordinate=0` or `process=0` to leave those duties to others."""

    name = "worker"
    _start_urls: StartUrls
    _processes: bool

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        spider: Self = super().from_crawler(crawler)
        coordinate = take_flag(arguments, "coordinate", default=True)
        process = take_flag(arguments, "process", default=True)
        spider._processes = process
        spider.redis_key = arguments.pop("redis_key", None)
        if unknown := [key for key in arguments if not key.startswith("_")]:
            raise BadInput(unknown_key(unknown[0], ["coordinate", "process", "redis_key"]))
        backends = arguments.get("_backends") or backends_of(crawler)
        if "_backends" not in arguments:
            off_the_loop(backends.check)
        jobs: list[PeriodicJob] = [spider.processor_for(None)] if process else []
        spider.work_with(Worker(backends, attached=None, jobs=jobs))
        try:
            spider.setup_redis(crawler)
        except (ValueError, KeyError, TypeError) as error:
            raise BadInput(f"a scrapy-redis setting is wrong: {error}") from error
        spider._start_urls = StartUrls(
            spider.server, spider.redis_key, crawler.settings, job=arguments.get("_job")
        )
        jobs.append(spider._start_urls)
        if coordinate:
            jobs += [Schedules(), FastPasses(), Sweep(), Retention()]
            if backends.settings.autoscaling_group:
                jobs.append(FleetSizing(backends.settings))
        return spider

    def spider_idle(self) -> None:
        """scrapy-redis reads messages only here. StartUrls reads them also while we are busy."""

    async def start(self) -> AsyncIterator[Any]:
        if self.max_idle_time:
            self._idle_watch = asyncio.create_task(self._close_when_idle())
        return
        yield

    async def _close_when_idle(self) -> None:
        worker, busy_at = self.worker, time.monotonic()
        while not worker.done and time.monotonic() - busy_at < self.max_idle_time:
            await asyncio.sleep(0.5)
            if await self._has_work():
                busy_at = time.monotonic()
        worker.finish()

    async def _has_work(self) -> bool:
        """Tasks that wait for a retry, or for a dead worker's lease, are work too."""
        records = self.worker.backends.records
        try:
            return await asyncio.to_thread(
                lambda: (
                    self._start_urls.pending()
                    or records.executions.any_wanting_workers()
                    or (self._processes and bool(crawlers_to_process(records)))
                )
            )
        except Unavailable:
            return True
