"""A spider that saves a crawler, starts its execution and works on that alone."""

import logging
from pathlib import Path
from typing import Any, ClassVar, Self

from scrapy.crawler import Crawler

from crawlerproj.control.coordinator.starting import start_execution
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.control.operations.fleet_status import warn_if_no_worker
from crawlerproj.core.model.crawler import DEFAULT_BRAND, CrawlerSpec, Strategy
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution
from crawlerproj.spiders.base import FrontierSpider, backends_of, off_the_loop, take_flag
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)


class AttachedSpider(FrontierSpider):
    """Takes `url`, `crawler_name`, `brand`, `detach` and the options of `crawlerproj crawl`.

    `url`, `include` and `exclude` may hold several values, with spaces between them.
    """

    strategy: ClassVar[Strategy]
    execution: Execution
    processes: bool

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        spider = super().from_crawler(crawler)
        detach = take_flag(arguments, "detach", default=False)
        # The command line has done the set-up already, before it paid for importing Scrapy.
        if prepared := arguments.get("_prepared"):
            backends, spider.execution = prepared
        else:
            spec, backends, job = cls._spec(arguments), backends_of(crawler), arguments.get("_job")
            spider.execution = off_the_loop(lambda: _start(backends, spec, job, detach=detach))
        owner = spider.execution.crawler
        spider.processes = owner.options.process and arguments.get("_process", True)
        jobs = [spider.processor_for(owner.id)] if spider.processes else []
        spider.work_with(
            Worker(backends, attached=None if detach else spider.execution.id, jobs=jobs)
        )
        if detach:
            spider.worker.finish()
        return spider

    @classmethod
    def _spec(cls, arguments: dict[str, Any]) -> CrawlerSpec:
        # Scrapyd adds arguments of its own, which start with an underscore.
        options = {key: value for key, value in arguments.items() if not key.startswith("_")}
        if options.setdefault("strategy", cls.strategy) != cls.strategy:
            raise BadInput(f"{cls.name} has the strategy {cls.strategy}; use another spider")
        for key in ("url", "include", "exclude"):
            if isinstance(options.get(key), str):
                options[key] = options[key].split()
        urls = list(options.pop("url", []))
        if listed := options.pop("urls_file", None):
            from crawlerproj.control.operations.operator_files import (
                read_urls_file,  # Most need no such parser.
            )

            urls += read_urls_file(Path(listed))
        if not urls:
            raise BadInput("give a URL to start from: -a url=URL")
        brand, name = options.pop("brand", DEFAULT_BRAND), options.pop("crawler_name", None)
        return check_crawler(urls, options, brand=brand, name=name)


def _start(backends: Backends, spec: CrawlerSpec, job: str | None, *, detach: bool) -> Execution:
    backends.check()
    crawler = backends.records.crawlers.save(spec)
    if detach:
        started = queue_for_workers(backends, crawler, job=job)
        warn_if_no_worker(backends, "nothing is fetched")
    else:
        started = start_execution(backends, crawler, attached=True, scrapyd_job=job)
    logger.info("%s", started.announcement)
    return started.execution
