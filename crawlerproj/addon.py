"""The Scrapy add-on. It chooses the components, and builds the worker that they share."""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.misc import load_object

from crawlerproj import components
from crawlerproj.core.model.crawler import Options
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.policy.robots_rules import user_agent
from crawlerproj.engine.internals import arguments_of, is_a_tool
from crawlerproj.processing.launcher import ProcessorLauncher
from crawlerproj.scheduler import FairScheduler
from crawlerproj.spiders.base import FrontierSpider
from crawlerproj.spiders.own_spider import OwnSpider
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.assignment import AddonBase, off_the_loop
from crawlerproj.worker.scrapy_requests import find_fetch
from crawlerproj.worker.site_access import LeasedSites, LocalSites
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)
_REDIS_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 5}


class Addon(AddonBase):
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: ScrapySettings) -> None:
        """Open the stores and build the worker. Scrapy calls this before it builds a component."""
        crawler, spider = self._crawler, self._crawler.spider
        _warn_if_the_egg_is_shadowed()
        _check_the_reactor(settings)
        names = (name.upper() for name in Settings.model_fields)
        opened = spider.opened_backends if isinstance(spider, FrontierSpider) else None
        self.settings = (
            opened.settings
            if opened
            else Settings.load({name: settings[name] for name in names if name in settings})
        )
        settings.set("USER_AGENT", user_agent(self.settings.contact_url), priority="addon")
        # Signals keep the pace and the slots, so that neither depends on any middleware.
        crawler.signals.connect(_count_in_the_pace, signals.request_reached_downloader)
        crawler.signals.connect(_free_the_slot, signals.response_received)

        if spider is None or is_a_tool(spider):
            own = OwnSpider(crawler.spidercls, arguments_of(crawler), settings)
            components.use_without_servers(settings)
            _pass_options_to_scrapy(own.options, settings)
            self.sites = LocalSites(self.settings, own.options)
            return
        # Scrapy has `issubclass` accept any scheduler that has the right methods.
        if FairScheduler not in load_object(settings["SCHEDULER"]).__mro__:
            settings.set("SCHEDULER", FairScheduler, priority="cmdline")
        if not isinstance(spider, FrontierSpider):
            own = OwnSpider(type(spider), arguments_of(crawler), settings)
            components.use_for_an_own_spider(settings)
            backends = self._open(None, settings)
            self.assignment = off_the_loop(lambda: own.assignment(spider, backends))
        else:
            spider.check_arguments()
            if spider.is_extended():
                components.use_for_an_extended_strategy(settings)
            else:
                components.use_for_strategies(settings)
            backends = self._open(opened, settings)
            self.assignment = spider.assignment(backends)
        if (execution := self.assignment.execution) and execution.crawler.spider:
            _pass_options_to_scrapy(execution.crawler.options, settings)
        self._build_worker(backends)

    def _open(self, backends: Backends | None, settings: ScrapySettings) -> Backends:
        if backends is None:
            backends = Backends(self.settings)
            off_the_loop(backends.check)
        # scrapy-redis's components are to use the same Redis, also when it is the local one.
        resolved = {"REDIS_URL": backends.redis.url, "REDIS_HOST": None, "REDIS_PORT": None}
        settings.setdict(resolved, priority="cmdline")
        settings.set("REDIS_PARAMS", _REDIS_TIMEOUTS | backends.redis.params, priority="cmdline")
        return backends

    def _build_worker(self, backends: Backends) -> None:
        assignment = self.assignment
        execution, jobs = assignment.execution, list(assignment.jobs)
        if assignment.processes:
            self._launcher = ProcessorLauncher(execution.crawler.id if execution else None)
            self._crawler.signals.connect(self._stop_the_processor, signals.spider_closed)
            jobs.append(self._launcher)
        attached = None if assignment.detached else execution
        self.worker = Worker(backends, attached=attached, jobs=jobs)
        self.sites = LeasedSites(self.worker) if attached else None
        if assignment.detached:
            self.worker.state.finish()

    async def _stop_the_processor(self) -> None:
        await asyncio.to_thread(self._launcher.close)


def _count_in_the_pace(request: Request) -> None:
    if fetch := find_fetch(request):
        fetch.note_sent()


def _free_the_slot(request: Request) -> None:
    if fetch := find_fetch(request):
        fetch.free_connection()


def _pass_options_to_scrapy(options: Options, settings: ScrapySettings) -> None:
    """Have Scrapy's own middlewares apply these options to the user's requests."""
    settings.set("DOWNLOAD_TIMEOUT", options.timeout, priority="cmdline")
    if options.retries is not None:
        settings.set("RETRY_TIMES", options.retries, priority="cmdline")


def _check_the_reactor(settings: ScrapySettings) -> None:
    if settings.getbool("TWISTED_REACTOR_ENABLED") and "asyncio" not in str(
        settings["TWISTED_REACTOR"]
    ):
        raise BadInput("crawlerproj needs asyncio: remove TWISTED_REACTOR from the settings")


def _warn_if_the_egg_is_shadowed() -> None:
    # Another project's egg is meant to use the installed package.
    is_ours = os.environ.get("SCRAPY_SETTINGS_MODULE", "").startswith("crawlerproj.")
    if is_ours and "SCRAPY_PROJECT" in os.environ and ".egg" not in __file__:
        for egg in (entry for entry in sys.path if entry.endswith(".egg")):
            logger.warning(
                "This job runs the code in %s, not the deployed %s. Start Scrapyd where Python "
                "cannot import crawlerproj otherwise.",
                Path(__file__).parent,
                egg,
            )
