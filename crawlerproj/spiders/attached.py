"""A spider that saves a crawler, starts its execution and works on that alone."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from scrapy.crawler import Crawler

from crawlerproj.control.coordinator.starting import start_execution
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.control.operations.fleet_status import warn_if_no_worker
from crawlerproj.core.model.crawler import DEFAULT_BRAND, CrawlerSpec
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.options import FLAGS, Strategy
from crawlerproj.core.policy.scope import LinkRule, Scope
from crawlerproj.engine.stock_settings import options_from_settings
from crawlerproj.spiders.arguments import (
    check_may_resume,
    is_read_by,
    name_for_spider,
    reference_to,
)
from crawlerproj.spiders.base import take_flag
from crawlerproj.spiders.page_hook import HookedSpider
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.assignment import Assignment, off_the_loop
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)
_OURS = frozenset({*FLAGS, "url", "urls_file", "crawler_name", "brand", "detach"})


class AttachedSpider(HookedSpider):
    """Takes `url`, `crawler_name`, `brand`, `detach` and the options of `crawlerproj crawl`.

    `url`, `include` and `exclude` may hold several values, with spaces between them.
    """

    strategy: ClassVar[Strategy]
    _arguments: dict[str, Any]
    _own_arguments: dict[str, Any]
    _what_to_run: CrawlerSpec | Execution
    _detach: bool
    _process: bool
    _scrapyd_job: str | None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        own = {
            key: arguments.pop(key)
            for key in list(arguments)
            if key not in _OURS and not key.startswith("_") and is_read_by(cls, key)
        }
        spider = super().from_crawler(crawler, **own)
        spider._detach = take_flag(arguments, "detach", default=False)
        spider._process, spider._scrapyd_job = (
            arguments.get("_process", True),
            arguments.get("_job"),
        )
        # The command line passes the stores that it has opened and the execution that it started.
        spider.opened_backends = arguments.get("_backends")
        spider._arguments, spider._own_arguments = arguments, own
        return spider

    @staticmethod
    def follows(scope: Scope, link: str) -> bool:
        """Tell whether this strategy follows a link. The crawler's options may still refuse it."""
        raise NotImplementedError

    def link_rule(self, fetch: TaskFetch) -> LinkRule:
        # A resumed execution keeps the strategy that it started with, whichever spider resumes it.
        return self.follows if fetch.options.strategy is self.strategy else Scope.covers

    def check_arguments(self) -> None:
        self._what_to_run = self._arguments.get("_execution") or self._spec()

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
        if extended := self.is_extended():
            reference = reference_to(self, self._own_arguments, backends.settings)
            check_may_resume(backends, spec.brand, spec.name, reference)
            spec = replace(spec, spider=reference)
        crawler, job = backends.records.crawlers.save(spec), self._scrapyd_job
        if self._detach:
            started = queue_for_workers(backends, crawler, job=job)
            warn_if_no_worker(backends, "nothing is fetched")
        else:
            started = start_execution(
                backends, crawler, attached=True, scrapyd_job=job, by_its_spider=extended
            )
        logger.info("%s", started.announcement)
        return started.execution

    def _spec(self) -> CrawlerSpec:
        options: dict[str, Any] = options_from_settings(self.settings, own_spider=False)
        options |= self.settings.getdict("CRAWLER_OPTIONS")
        # Scrapyd adds arguments of its own, which start with an underscore.
        options |= {key: value for key, value in self._arguments.items() if not key.startswith("_")}
        if options.setdefault("strategy", self.strategy) != self.strategy:
            raise BadInput(f"{self.name} has the strategy {self.strategy}; use another spider")
        if self.is_extended():
            options.setdefault("crawler_name", name_for_spider(self.name))
            options["detach"] = self._detach
            for key in ("detach", "schedule", "fast_crawl"):
                if options.pop(key, None):
                    raise BadInput(f"{key} needs standing workers, which never run a user's code")
        for key in ("url", "include", "exclude"):
            if isinstance(options.get(key), str):
                options[key] = options[key].split()
        urls = list(options.pop("url", self.start_urls))
        if listed := options.pop("urls_file", None):
            from crawlerproj.control.operations.operator_files import (
                read_urls_file,  # It loads parsers.
            )

            urls += read_urls_file(Path(listed))
        if not urls:
            raise BadInput("give a URL to start from: -a url=URL")
        brand, name = options.pop("brand", DEFAULT_BRAND), options.pop("crawler_name", None)
        return check_crawler(urls, options, brand=brand, name=name)
