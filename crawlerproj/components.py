"""Chooses Scrapy's components by the kind of spider that runs."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.utils.misc import load_object

from crawlerproj import settings as project
from crawlerproj.core.model.errors import BadInput
from crawlerproj.engine.stock_settings import stock_components as stock
from crawlerproj.engine.stock_settings.given import has_value, override
from crawlerproj.engine.stock_settings.stock_components import OURS, STOCK, stand_in_for

Table = Mapping[str, Any]
_TABLES = (
    "DOWNLOADER_MIDDLEWARES_BASE",
    "DOWNLOAD_HANDLERS_BASE",
    "EXTENSIONS_BASE",
    "ITEM_PIPELINES_BASE",
    "SPIDER_MIDDLEWARES_BASE",
)
_STORE_PIPELINE = "crawlerproj.pipelines.store.StorePipeline"
# Our robots middleware takes the place of Scrapy's, and our handler decodes bodies as they come.
_NOT_NEEDED = (stock.STOCK_ROBOTS, stock.STOCK_COMPRESSION)
_UNOBEYED_META = {OURS + "unobeyed_meta.UnobeyedMetaMiddleware": 90}
# Nothing is sent before the last two, so an answer from Scrapy's cache waits for neither.
_MANNERS = {
    OURS + "robots.RobotsMiddleware": 100,
    OURS + "addresses.AddressMiddleware": 940,
    OURS + "backoff.BackoffMiddleware": 950,
}
_FOR_USERS_CODE: dict[str, Table] = {
    "SPIDER_MIDDLEWARES_BASE": {
        **default_settings.SPIDER_MIDDLEWARES_BASE,
        OURS + "start_requests.StartRequestsMiddleware": 0,
        OURS + "request_check.RequestCheckMiddleware": 100_000,
    },
    "ITEM_PIPELINES_BASE": {"crawlerproj.pipelines.spider_results.SpiderResultsPipeline": 100_000},
}


def use_for_strategies(settings: BaseSettings, *, standing: bool) -> None:
    """Set up the strategy spiders and the standing worker, also in another project."""
    _use_ours(settings)
    stock.add_what_settings_ask_of_strategies(settings, standing=standing)
    if standing:
        # Scrapy would stop all requests while one large page is read. The scheduler holds back
        # only that page's crawler.
        settings.set("SCRAPER_SLOT_MAX_ACTIVE_SIZE", sys.maxsize, priority="addon")
    _finish(settings)


def _use_ours(settings: BaseSettings) -> None:
    if not any(path in settings["ITEM_PIPELINES_BASE"] for path in project.ITEM_PIPELINES_BASE):
        _use(settings, {name: getattr(project, name) for name in _TABLES})
        for name in ("CONCURRENT_ITEMS", "LOG_FORMATTER", "WARN_ON_GENERATOR_RETURN_VALUE"):
            settings.set(name, getattr(project, name), priority="addon")
        _insist(settings, "DOWNLOADER", project.DOWNLOADER)
    _insist(settings, "SCHEDULER", project.SCHEDULER)
    pipelines = settings.get_component_priority_dict_with_base("ITEM_PIPELINES")
    if not any(issubclass(load_object(path), load_object(_STORE_PIPELINE)) for path in pipelines):
        raise BadInput(
            f"ITEM_PIPELINES switches off {_STORE_PIPELINE}, without which no task ever ends. "
            "Leave it on, or replace it by a subclass."
        )


def use_for_an_extended_strategy(settings: BaseSettings) -> None:
    """Add what the requests and items of `parse_page` need. Our own requests pass all that by."""
    _use_ours(settings)
    usual = default_settings.DOWNLOADER_MIDDLEWARES_BASE
    names = ("offsite", "retry", "redirect")
    added = {k: v for k, v in usual.items() if k.removeprefix(STOCK).startswith(names)}
    added[stand_in_for(stock.STOCK_AUTH)] = usual[stock.STOCK_AUTH]
    # Ours come next, to add the crawl's session to the cookies of the user's request.
    added[stand_in_for(stock.STOCK_COOKIES)] = 590
    middlewares = {**settings["DOWNLOADER_MIDDLEWARES_BASE"], **added, **_UNOBEYED_META}
    _use(settings, _FOR_USERS_CODE | {"DOWNLOADER_MIDDLEWARES_BASE": middlewares})
    # Ours leaves the count of items to a pipeline that only the built-in spiders have.
    if (order := settings["EXTENSIONS_BASE"].pop(stock.OUR_CORE_STATS, None)) is not None:
        settings["EXTENSIONS_BASE"][stock.STOCK_CORE_STATS] = order
    override(settings, "DEPTH_LIMIT", 0)  # The option `max_depth` covers the user's requests too.
    stock.add_what_settings_ask_of_strategies(settings, standing=False)
    _use_scrapys_habits(settings)
    _finish(settings)


def use_for_an_own_spider(settings: BaseSettings) -> None:
    """Set up Scrapy as it comes, with our scheduler, downloader and manners."""
    middlewares = _stock_with_manners()
    middlewares[stand_in_for(stock.STOCK_COOKIES)] = middlewares.pop(stock.STOCK_COOKIES)
    _use(settings, _stock_tables() | _FOR_USERS_CODE | {"DOWNLOADER_MIDDLEWARES_BASE": middlewares})
    _use_scrapys_habits(settings)
    _insist(settings, "SCHEDULER", project.SCHEDULER)
    _finish(settings)


def use_without_servers(settings: BaseSettings) -> None:
    """Set up `scrapy shell` and its like, whose requests stay in Scrapy's own queue."""
    _use(settings, _stock_tables() | {"DOWNLOADER_MIDDLEWARES_BASE": _stock_with_manners()})
    _use_scrapys_habits(settings)
    override(settings, "SCHEDULER", default_settings.SCHEDULER)
    if str(settings["DUPEFILTER_CLASS"]).startswith("scrapy_redis."):
        override(settings, "DUPEFILTER_CLASS", default_settings.DUPEFILTER_CLASS)
    _finish(settings)


def _finish(settings: BaseSettings) -> None:
    if stock.names_a_web_handler(settings):
        settings["DOWNLOADER_MIDDLEWARES_BASE"][stock.STOCK_COMPRESSION] = 595
    stock.follow_stock_paths(settings)
    # At the project's priority, these would win over the handlers that an add-on brings.
    handlers = dict(settings.pop("DOWNLOAD_HANDLERS_BASE"))
    settings.set("DOWNLOAD_HANDLERS_BASE", BaseSettings(handlers, "default"), "default")
    if not settings.getbool("TWISTED_REACTOR_ENABLED"):
        # Scrapy is about to put a handler that lacks the address rule in the base table.
        for scheme in project.DOWNLOAD_HANDLERS_BASE:
            settings["DOWNLOAD_HANDLERS"].setdefault(scheme, handlers.get(scheme))


def _stock_tables() -> dict[str, Table]:
    tables: dict[str, Table] = {name: getattr(default_settings, name) for name in _TABLES}
    handlers = {**tables["DOWNLOAD_HANDLERS_BASE"], **project.DOWNLOAD_HANDLERS_BASE}
    extensions = {**tables["EXTENSIONS_BASE"], "crawlerproj.engine.metrics.Metrics": 0}
    return tables | {"DOWNLOAD_HANDLERS_BASE": handlers, "EXTENSIONS_BASE": extensions}


def _stock_with_manners() -> dict[str, int]:
    usual = default_settings.DOWNLOADER_MIDDLEWARES_BASE
    middlewares = {path: order for path, order in usual.items() if path not in _NOT_NEEDED}
    middlewares[stand_in_for(stock.STOCK_CACHE)] = middlewares.pop(stock.STOCK_CACHE)
    return middlewares | _MANNERS | _UNOBEYED_META


def _use_scrapys_habits(settings: BaseSettings) -> None:
    for path in ("feeds.ResumedFeeds", "closing_report.ClosingReport"):
        settings["EXTENSIONS_BASE"].set(f"crawlerproj.engine.{path}", 0, priority="addon")
    # Scrapy's cookies middleware would download the Public Suffix List, and block meanwhile.
    os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
    _insist(settings, "DOWNLOADER", project.DOWNLOADER)
    for name in ("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED"):
        settings.set(name, False, priority="addon")  # They run Python for whoever connects.
    if settings["LOG_FORMATTER"] == project.LOG_FORMATTER:
        override(settings, "LOG_FORMATTER", default_settings.LOG_FORMATTER)
    # Scrapy starts this many tasks for each response, and only pipelines can make use of them.
    name, has_pipelines = "CONCURRENT_ITEMS", bool(settings["ITEM_PIPELINES"])
    from_our_project = (
        settings["BOT_NAME"] == project.BOT_NAME
        and settings.getpriority(name) == SETTINGS_PRIORITIES["project"]
        and has_value(settings, name, project.CONCURRENT_ITEMS)
    )
    if from_our_project or not settings.getpriority(name):
        override(settings, name, default_settings.CONCURRENT_ITEMS if has_pipelines else 1)


def _use(settings: BaseSettings, tables: Mapping[str, Table]) -> None:
    """Replace Scrapy's and the project's entries in these tables, and keep any others."""
    for name, table in tables.items():
        known = {*getattr(default_settings, name), *getattr(project, name)}
        others = {key: value for key, value in settings[name].items() if key not in known}
        override(settings, name, {**others, **table})


def _insist(settings: BaseSettings, name: str, path: str) -> None:
    """Use our class, or the user's subclass of it."""
    # By `issubclass`, any class with a scheduler's methods is a subclass of every scheduler.
    if load_object(path) not in getattr(load_object(settings[name]), "__mro__", ()):
        settings.set(name, path, priority="cmdline")  # No later add-on is to replace it.
