"""Chooses Scrapy's components by the kind of spider that runs."""

import os
from collections.abc import Mapping
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.utils.misc import load_object

from crawlerproj import settings as project
from crawlerproj.core.model.errors import BadInput

Table = Mapping[str, Any]
_TABLES = (
    "DOWNLOADER_MIDDLEWARES_BASE",
    "DOWNLOAD_HANDLERS_BASE",
    "EXTENSIONS_BASE",
    "ITEM_PIPELINES_BASE",
    "SPIDER_MIDDLEWARES_BASE",
)
_OURS, _STOCK = "crawlerproj.middlewares.", "scrapy.downloadermiddlewares."
_STOCK_COOKIES = _STOCK + "cookies.CookiesMiddleware"
_SAVED_COOKIES = "crawlerproj.engine.saved_cookies.SavedCookiesMiddleware"
_STORE_PIPELINE = "crawlerproj.pipelines.store.StorePipeline"
# Our robots middleware takes the place of Scrapy's, and our handler decodes bodies as they come.
_NOT_NEEDED = (
    _STOCK + "robotstxt.RobotsTxtMiddleware",
    _STOCK + "httpcompression.HttpCompressionMiddleware",
)
# Nothing is sent before the last two, so an answer from Scrapy's cache waits for neither.
_MANNERS = {
    _OURS + "robots.RobotsMiddleware": 100,
    _OURS + "addresses.AddressMiddleware": 940,
    _OURS + "backoff.BackoffMiddleware": 950,
}
_FOR_USERS_CODE: dict[str, Table] = {
    "SPIDER_MIDDLEWARES_BASE": {
        **default_settings.SPIDER_MIDDLEWARES_BASE,
        _OURS + "start_requests.StartRequestsMiddleware": 0,
        _OURS + "request_check.RequestCheckMiddleware": 100_000,
    },
    "ITEM_PIPELINES_BASE": {"crawlerproj.pipelines.spider_results.SpiderResultsPipeline": 100_000},
}


def use_for_strategies(settings: BaseSettings) -> None:
    """Set up the strategy spiders and the standing worker, also in another project."""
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
    use_for_strategies(settings)
    stock = default_settings.DOWNLOADER_MIDDLEWARES_BASE
    names = ("offsite", "httpauth", "retry", "redirect")
    added = {k: v for k, v in stock.items() if k.removeprefix(_STOCK).startswith(names)}
    # Ours come next, to add the crawl's session to the cookies of the user's request.
    cookies = _cookies(settings, 590)
    middlewares = {**settings["DOWNLOADER_MIDDLEWARES_BASE"], **added, **cookies}
    _use(settings, _FOR_USERS_CODE | {"DOWNLOADER_MIDDLEWARES_BASE": middlewares})
    _use_scrapys_habits(settings)


def use_for_an_own_spider(settings: BaseSettings) -> None:
    """Set up Scrapy as it comes, with our scheduler, downloader and manners."""
    middlewares = _stock_with_manners()
    middlewares |= _cookies(settings, middlewares.pop(_STOCK_COOKIES))
    _use(settings, _stock_tables() | _FOR_USERS_CODE | {"DOWNLOADER_MIDDLEWARES_BASE": middlewares})
    _use_scrapys_habits(settings)
    _insist(settings, "SCHEDULER", project.SCHEDULER)


def use_without_servers(settings: BaseSettings) -> None:
    """Set up `scrapy shell` and its like, whose requests stay in Scrapy's own queue."""
    _use(settings, _stock_tables() | {"DOWNLOADER_MIDDLEWARES_BASE": _stock_with_manners()})
    _use_scrapys_habits(settings)
    _override(settings, "SCHEDULER", default_settings.SCHEDULER)
    if str(settings["DUPEFILTER_CLASS"]).startswith("scrapy_redis."):
        _override(settings, "DUPEFILTER_CLASS", default_settings.DUPEFILTER_CLASS)


def _stock_tables() -> dict[str, Table]:
    tables: dict[str, Table] = {name: getattr(default_settings, name) for name in _TABLES}
    handlers = {**tables["DOWNLOAD_HANDLERS_BASE"], **project.DOWNLOAD_HANDLERS_BASE}
    extensions = {**tables["EXTENSIONS_BASE"], "crawlerproj.engine.metrics.Metrics": 0}
    return tables | {"DOWNLOAD_HANDLERS_BASE": handlers, "EXTENSIONS_BASE": extensions}


def _stock_with_manners() -> dict[str, int]:
    stock = default_settings.DOWNLOADER_MIDDLEWARES_BASE
    return {path: order for path, order in stock.items() if path not in _NOT_NEEDED} | _MANNERS


def _cookies(settings: BaseSettings, order: int) -> dict[str, int]:
    """Return our subclass of Scrapy's middleware, unless the user has switched that one off."""
    given = settings["DOWNLOADER_MIDDLEWARES"]
    if _STOCK_COOKIES not in given:
        return {_SAVED_COOKIES: order}
    moved = given.pop(_STOCK_COOKIES)
    return {} if moved is None else {_SAVED_COOKIES: moved}


def _use_scrapys_habits(settings: BaseSettings) -> None:
    for path in ("feeds.ResumedFeeds", "closing_report.ClosingReport"):
        settings["EXTENSIONS_BASE"].set(f"crawlerproj.engine.{path}", 0, priority="addon")
    # Scrapy's cookies middleware would download the Public Suffix List, and block meanwhile.
    os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
    _insist(settings, "DOWNLOADER", project.DOWNLOADER)
    for name in ("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED"):
        settings.set(name, False, priority="addon")  # They run Python for whoever connects.
    if settings["LOG_FORMATTER"] == project.LOG_FORMATTER:
        _override(settings, "LOG_FORMATTER", default_settings.LOG_FORMATTER)
    # Scrapy starts this many tasks for each response, and only pipelines can make use of them.
    name, has_pipelines = "CONCURRENT_ITEMS", bool(settings["ITEM_PIPELINES"])
    from_our_project = settings["BOT_NAME"] == project.BOT_NAME
    usual = SETTINGS_PRIORITIES["project" if from_our_project else "default"]
    if (settings.getpriority(name) or 0) <= usual:
        _override(settings, name, default_settings.CONCURRENT_ITEMS if has_pipelines else 1)


def _use(settings: BaseSettings, tables: Mapping[str, Table]) -> None:
    """Replace Scrapy's and the project's entries in these tables, and keep any others."""
    for name, table in tables.items():
        known = {*getattr(default_settings, name), *getattr(project, name)}
        others = {key: value for key, value in settings[name].items() if key not in known}
        _override(settings, name, {**others, **table})


def _insist(settings: BaseSettings, name: str, path: str) -> None:
    """Use our class, or the user's subclass of it."""
    if not issubclass(load_object(settings[name]), load_object(path)):
        _override(settings, name, path)


def _override(settings: BaseSettings, name: str, value: object) -> None:
    settings.set(name, value, priority=settings.getpriority(name) or 0)
