"""Each of Scrapy's settings has its row, and only one that is not obeyed is named."""

import math
from pathlib import Path

import pytest
import scrapy
from scrapy.settings import Settings, iter_default_settings
from scrapy_redis.spiders import RedisSpider

from crawlerproj import components
from crawlerproj import settings as project
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Options
from crawlerproj.engine.stock_settings import options_from_settings
from crawlerproj.engine.stock_settings.handler_settings import HandlerSettings
from crawlerproj.engine.stock_settings.report import has_only_start_requests, unobeyed
from crawlerproj.engine.stock_settings.situation import Mode, Situation
from crawlerproj.engine.stock_settings.table import TABLE
from crawlerproj.spiders.sub_pages import SubPagesSpider
from tests.support.reference import SCRAPY_SETTINGS, with_fresh_scrapy_table

STOCK = "scrapy.downloadermiddlewares."
SET_UP = {
    Mode.STRATEGY: lambda settings: components.use_for_strategies(settings, standing=False),
    Mode.WORKER: lambda settings: components.use_for_strategies(settings, standing=True),
    Mode.EXTENDED: components.use_for_an_extended_strategy,
    Mode.OWN: components.use_for_an_own_spider,
    Mode.TOOL: components.use_without_servers,
    Mode.DETACHED: lambda _: None,
}
OURS = {name: value for name, value in vars(project).items() if name.isupper()}


def situation(mode, values, **options):
    used = Settings(values)
    given = used.copy()
    SET_UP[mode](used)
    implied = options_from_settings(given, own_spider=mode in Mode.OWN | Mode.TOOL)
    in_force = None if mode is Mode.WORKER else Options(**implied | options)
    return Situation(mode, given, used, OURS, in_force)


def named(mode, values, **options):
    return {n for names in unobeyed(situation(mode, values, **options)).values() for n in names}


def middlewares(mode, values):
    table = situation(mode, values).used.get_component_priority_dict_with_base
    return {
        str(path).removeprefix("crawlerproj.middlewares."): order
        for path, order in table("DOWNLOADER_MIDDLEWARES").items()
    }


def test_every_setting_of_scrapy_has_one_row_and_the_manual_has_them_all():
    names = [name for row in TABLE for name in row.names]
    assert len(names) == len(set(names))
    assert {name for name, _ in iter_default_settings()} - set(names) == set()
    text = SCRAPY_SETTINGS.read_text()
    assert text == with_fresh_scrapy_table(text), "run: .venv/bin/python -m tests.support.reference"


@pytest.mark.parametrize("mode", SET_UP)
def test_our_own_settings_give_no_warning(mode):
    assert named(mode, OURS) == set()


@pytest.mark.parametrize("mode", [Mode.STRATEGY, Mode.EXTENDED, Mode.OWN, Mode.TOOL])
def test_a_new_project_gives_no_warning(mode):
    template = Path(scrapy.__file__).parent / "templates/project/module/settings.py.tmpl"
    values = {}
    exec(template.read_text(), {}, values)
    assert "DOWNLOAD_DELAY" in values and named(mode, values) == set()


@pytest.mark.parametrize(
    ("name", "value", "modes"),
    [
        ("ROBOTSTXT_OBEY", "0", Mode.ALL | Mode.DETACHED),
        ("ROBOTSTXT_OBEY", True, Mode(0)),
        ("SCHEDULER", "scrapy_redis.scheduler.Scheduler", Mode.ALL | Mode.DETACHED),
        ("SCHEDULER_PERSIST", "False", Mode(0)),
        ("JOBDIR", "job", Mode.CRAWLS | Mode.DETACHED),
        ("DUPEFILTER_CLASS", "mine.Filter", Mode.CRAWLS | Mode.DETACHED),
        ("DUPEFILTER_CLASS", "scrapy_redis.dupefilter.RFPDupeFilter", Mode.DETACHED),
        ("RETRY_HTTP_CODES", "500,404", Mode.STRATEGIES | Mode.DETACHED),
        ("RETRY_HTTP_CODES", "500,502,503,504,522,524,408,429", Mode(0)),
        ("RETRY_TIMES", "7", Mode.WORKER),
        ("DEPTH_LIMIT", 0, Mode.WORKER),
        ("DOWNLOAD_MAXSIZE", 0, Mode.ALL | Mode.DETACHED),
        ("DOWNLOAD_DELAY", 0.05, Mode.STRATEGY | Mode.EXTENDED | Mode.DETACHED),
        ("DNS_TIMEOUT", "soon", Mode.ALL | Mode.DETACHED),
        ("USER_AGENT", "acmebot", Mode.DETACHED),
        ("LOG_LEVEL", "ERROR", Mode(0)),
        ("HTTPAUTH_PASS", "s3cret", Mode.WORKER | Mode.DETACHED),
        ("TELNETCONSOLE_PORT", [7000], Mode.ALL | Mode.DETACHED),
        ("EXTENSIONS_BASE", {}, Mode.ALL | Mode.DETACHED),
        ("DOWNLOAD_HANDLERS", {"https": "mine.Handler"}, Mode.ALL | Mode.DETACHED),
        ("DOWNLOAD_HANDLERS", {"s3": None}, Mode.DETACHED),
    ],
)
def test_a_setting_is_named_just_where_it_is_not_obeyed(name, value, modes):
    assert {mode for mode in SET_UP if named(mode, {name: value}) == {name}} == set(modes)


def test_a_setting_is_named_if_the_option_differs():
    values = {"DOWNLOAD_TIMEOUT": 9, "RETRY_ENABLED": False, "DEPTH_LIMIT": 2}
    assert unobeyed(situation(Mode.STRATEGY, values, timeout=5, retries=1)) == {
        "the crawler's option `timeout` is 5": ["DOWNLOAD_TIMEOUT"],
        "the crawler's option `retries` is 1": ["RETRY_ENABLED"],
    }


@pytest.mark.parametrize("value", [0, -1, 10**12, math.inf])
def test_no_limit_and_huge_values_become_the_options_bounds(value):
    names = ("CONCURRENT_REQUESTS_PER_DOMAIN", "DOWNLOAD_MAXSIZE", "DOWNLOAD_TIMEOUT")
    values = dict.fromkeys((*names, "RETRY_TIMES", "DEPTH_LIMIT", "DOWNLOAD_DELAY"), value)
    for mode in (Mode.STRATEGY, Mode.OWN):
        options = situation(mode, values).options
        assert (options.connections, options.max_bytes, options.timeout) == (100, 10**9, 3600)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DOWNLOAD_TIMEOUT", "soon"),
        ("RETRY_ENABLED", "perhaps"),
        ("DOWNLOAD_TLS_MIN_VERSION", "1.3"),
        ("DOWNLOADER_CLIENT_TLS_CIPHERS", "none-at-all"),
        ("DOWNLOAD_BIND_ADDRESS", 7),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(BadInput, match=name):
        HandlerSettings.read(situation(Mode.STRATEGY, {name: value}).given)


def test_scrapys_scheduler_is_replaced_although_it_passes_for_a_subclass_of_ours():
    assert situation(Mode.OWN, {}).used["SCHEDULER"] == project.SCHEDULER


def test_built_in_spiders_load_no_stock_middleware_by_default():
    assert not [path for path in middlewares(Mode.STRATEGY, OURS) if path.startswith("scrapy.")]


def test_a_stock_path_moves_or_switches_off_what_stands_in_for_it():
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

    saved = "crawlerproj.engine.saved_cookies.SavedCookiesMiddleware"
    assert middlewares(Mode.OWN, {"DOWNLOADER_MIDDLEWARES": {CookiesMiddleware: 7}})[saved] == 7
    stock = ["cookies.CookiesMiddleware", "retry.RetryMiddleware", "stats.DownloaderStats"]
    off = {"DOWNLOADER_MIDDLEWARES": {STOCK + path: None for path in stock}}
    assert saved not in middlewares(Mode.OWN, off)
    assert middlewares(Mode.STRATEGY, {}).keys() - middlewares(Mode.STRATEGY, off) == {
        "cookies.CookieMiddleware",
        "retry.RetryMiddleware",
        "downloader_stats.DownloaderStats",
    }


def test_a_subclass_of_scrapys_retries_leaves_a_strategy_its_own():
    from scrapy.downloadermiddlewares.retry import RetryMiddleware

    mine = type("Mine", (RetryMiddleware,), {})
    values = {"DOWNLOADER_MIDDLEWARES": {STOCK + "retry.RetryMiddleware": None, mine: 550}}
    assert "retry.RetryMiddleware" in middlewares(Mode.STRATEGY, values)
    assert (named(Mode.STRATEGY, values), named(Mode.OWN, values)) == (set(values), set())


def test_only_a_spider_that_counts_on_start_requests_is_warned():
    def method(self):
        pass

    for base in (scrapy.Spider, RedisSpider, SubPagesSpider):
        assert not has_only_start_requests(base)
        assert has_only_start_requests(type("Old", (base,), {"start_requests": method}))
        both = {"start_requests": method, "start": method}
        assert not has_only_start_requests(type("Both", (base,), both))
