"""The Scrapy add-on. It chooses the components, and builds the worker that they share."""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings as ScrapySettings
from scrapy_redis import defaults as scrapy_redis_defaults

from crawlerproj import components
from crawlerproj import settings as project
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.robots_rules import user_agent
from crawlerproj.engine.internals import arguments_of, is_a_tool
from crawlerproj.engine.stock_settings.given import (
    is_given,
    override,
    robots_agents,
    take_spider_attributes,
)
from crawlerproj.engine.stock_settings.handler_settings import (
    HandlerSettings,
    check_the_proxy_is_used,
)
from crawlerproj.engine.stock_settings.option_settings import (
    concurrent_requests,
    leave_connections_to_the_options,
    pass_options_to_scrapy,
    wanted_options,
)
from crawlerproj.engine.stock_settings.report import warn_of_unobeyed
from crawlerproj.engine.stock_settings.situation import Mode, Situation
from crawlerproj.net.http.pools import bot_auth_for
from crawlerproj.processing.launcher import ProcessorLauncher
from crawlerproj.spiders.attached import AttachedSpider
from crawlerproj.spiders.base import FrontierSpider
from crawlerproj.spiders.own_spider import OwnSpider
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.redis_connection import AnyRedis
from crawlerproj.worker.assignment import AddonBase, off_the_loop
from crawlerproj.worker.disk_watch import DiskWatch
from crawlerproj.worker.scrapy_requests import find_fetch
from crawlerproj.worker.site_access import LeasedSites, LocalSites
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)
# This cannot wait for the settings: a RedisSpider makes its client before any add-on is run.
scrapy_redis_defaults.REDIS_CLS = AnyRedis
_REDIS_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 5}
# Only a process that may meet a crawler from a start-URL message pays for these.
_FOR_MESSAGES = {
    "crawlerproj.middlewares.request_extras.RequestExtrasMiddleware": 0,
    "crawlerproj.middlewares.request_extras.KeptMethodMiddleware": 101,
}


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
        _quieten_the_database_driver()
        take_spider_attributes(settings, spider or crawler.spidercls)
        given = settings.copy()
        opened = spider.opened_backends if isinstance(spider, FrontierSpider) else None
        self.settings = opened.settings if opened else _operator_settings(settings)
        # A bad value ends the command now. Later, Scrapy would only log it and go on.
        HandlerSettings.read(settings)
        bot_auth_for(self.settings)
        wanted_options(settings)
        check_the_proxy_is_used(settings["DOWNLOAD_HANDLERS"], self.settings)
        override(settings, "CONCURRENT_REQUESTS", self.settings.concurrent_requests)
        if not (is_given(settings, "USER_AGENT") and settings["USER_AGENT"]):
            override(settings, "USER_AGENT", user_agent(self.settings.contact_url))
        # Signals keep the pace and the slots, so that neither depends on any middleware.
        crawler.signals.connect(_count_in_the_pace, signals.request_reached_downloader)
        crawler.signals.connect(_free_the_slot, signals.response_received)

        mode, options = self._set_up_for(spider, opened, settings)
        leave_connections_to_the_options(settings)
        if options:
            pass_options_to_scrapy(options, settings)
        self._situation = Situation(mode, given, settings, vars(project), options)
        crawler.signals.connect(self._warn_of_unobeyed_settings, signals.spider_opened)

    def _set_up_for(
        self, spider: Spider | None, opened: Backends | None, settings: ScrapySettings
    ) -> tuple[Mode, Options | None]:
        """Return the kind of work, and its crawler's options unless it serves many."""
        crawler = self._crawler
        if spider is None or is_a_tool(spider):
            own = OwnSpider(crawler.spidercls, arguments_of(crawler), settings)
            components.use_without_servers(settings)
            self.sites = LocalSites(self.settings, own.options, robots_agents(settings))
            return Mode.TOOL, own.options
        if not isinstance(spider, FrontierSpider):
            mode = Mode.OWN
            own = OwnSpider(type(spider), arguments_of(crawler), settings)
            components.use_for_an_own_spider(settings)
            backends = self._open(None, settings)
            self.assignment = off_the_loop(lambda: own.assignment(spider, backends))
        else:
            spider.check_arguments()
            if spider.is_extended():
                mode = Mode.EXTENDED
                components.use_for_an_extended_strategy(settings)
            else:
                mode = Mode.STRATEGY if isinstance(spider, AttachedSpider) else Mode.WORKER
                components.use_for_strategies(settings, standing=mode is Mode.WORKER)
            backends = self._open(opened, settings)
            self.assignment = spider.assignment(backends)
        execution = self.assignment.execution
        if execution is None or execution.crawler.extras:
            settings["DOWNLOADER_MIDDLEWARES_BASE"].update(_FOR_MESSAGES)
        self._build_worker(backends)
        mode = Mode.DETACHED if self.assignment.detached else mode
        return mode, execution.crawler.options if execution else None

    def _warn_of_unobeyed_settings(self) -> None:
        is_tool = self._situation.mode is Mode.TOOL
        warn_of_unobeyed(self._situation, None if is_tool else self._crawler.spidercls)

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
        execution, jobs = assignment.execution, [*assignment.jobs, DiskWatch()]
        if assignment.processes:
            self._launcher = ProcessorLauncher(execution.crawler.id if execution else None)
            self._crawler.signals.connect(self._stop_the_processor, signals.spider_closed)
            jobs.append(self._launcher)
        attached = None if assignment.detached else execution
        self.worker = Worker(backends, attached=attached, jobs=jobs)
        self.worker.state.robots_agents = robots_agents(self._crawler.settings)
        self.sites = LeasedSites(self.worker)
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


def _operator_settings(settings: ScrapySettings) -> Settings:
    names = (name.upper() for name in Settings.model_fields)
    values = {name: settings[name] for name in names if name in settings}
    if is_given(settings, "CONCURRENT_REQUESTS"):
        values["CONCURRENT_REQUESTS"] = concurrent_requests(settings)
    elif os.environ.get("CONCURRENT_REQUESTS"):
        del values["CONCURRENT_REQUESTS"]  # Scrapy's default must not hide the environment.
    return Settings.load(values)


def _quieten_the_database_driver() -> None:
    # Scrapy logs at DEBUG by default, and PyMongo would then write out every command and reply.
    if (driver := logging.getLogger("pymongo")).level == logging.NOTSET:
        driver.setLevel(logging.INFO)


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
