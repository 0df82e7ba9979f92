"""A spider that saves a crawler, starts its execution and works on that alone."""

import logging
from pathlib import Path
from typing import Any, ClassVar, Self

from scrapy.crawler import Crawler

from crawlerproj.addon import Assignment, off_the_loop
from crawlerproj.control.coordinator.starting import start_execution
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.control.operations.fleet_status import warn_if_no_worker
from crawlerproj.core.model.crawler import DEFAULT_BRAND, CrawlerSpec, Strategy
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.policy.scope import LinkRule, Scope
from crawlerproj.spiders.base import FrontierSpider, take_flag
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)


class AttachedSpider(FrontierSpider):
    """Takes `url`, `crawler_name`, `brand`, `detach` and the options of `crawlerproj crawl`.

    `url`, `include` and `exclude` may hold several values, with spaces between them.
    """

    strategy: ClassVar[Strategy]
    _what_to_run: CrawlerSpec | Execution
    _detach: bool
    _process: bool
    _scrapyd_job: str | None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        spider = super().from_crawler(crawler)
        spider._detach = take_flag(arguments, "detach", default=False)
        spider._process, spider._scrapyd_job = (
            arguments.get("_process", True),
            arguments.get("_job"),
        )
        # The command line passes the stores that it has opened and the execution that it started.
        spider.opened_backends = arguments.get("_backends")
        spider._what_to_run = arguments.get("_execution") or cls._spec(arguments)
        return spider

    @staticmethod
    def follows(scope: Scope, link: str) -> bool:
        """Tell whether this strategy follows a link. The crawler's options may still refuse it."""
        raise NotImplementedError

    def link_rule(self, fetch: TaskFetch) -> LinkRule:
        # A resumed execution keeps the strategy that it started with, whichever spider resumes it.
        return self.follows if fetch.options.strategy is self.strategy else Scope.covers

    def assignment(self, backends: Backends) -> Assignment:
        given = self._what_to_run
        execution = (
            given
            if isinstance(given, Execution)
            else off_the_loop(lambda: self._start(backends, given))
        )
        processes = execution.crawler.options.process and self._process
        return Assignment(execution, processes=processes, detached=self._detach)

    def _start(self, backends: Backends, spec: CrawlerSpec) -> Execution:
        crawler, job = backends.records.crawlers.save(spec), self._scrapyd_job
        if self._detach:
            started = queue_for_workers(backends, crawler, job=job)
            warn_if_no_worker(backends, "nothing is fetched")
        else:
            started = start_execution(backends, crawler, attached=True, scrapyd_job=job)
        logger.info("%s", started.announcement)
        return started.execution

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
                read_urls_file,  # It loads parsers.
            )

            urls += read_urls_file(Path(listed))
        if not urls:
            raise BadInput("give a URL to start from: -a url=URL")
        brand, name = options.pop("brand", DEFAULT_BRAND), options.pop("crawler_name", None)
        return check_crawler(urls, options, brand=brand, name=name)
