"""Scrapy's settings. The operator's own are declared in core/model/operator_settings.py."""

import os

from crawlerproj.core.model.operator_settings import Settings as _Settings

BOT_NAME = "crawlerproj"
SPIDER_MODULES = ["crawlerproj.spiders"]
COMMANDS_MODULE = "crawlerproj.cli.scrapy_commands"

ADDONS = {"crawlerproj.addon.Addon": 0}
SCHEDULER = "crawlerproj.scheduler.FairScheduler"

# The components are in the *_BASE settings, so that DOWNLOADER_MIDDLEWARES and ITEM_PIPELINES
# add to them and cannot replace them by accident.
#
# Scrapy's own middlewares are left out. Its robots one lets requests slip through, its retry one
# ignores Retry-After, and each costs time on every page. The add-on adds one if a setting needs it.
DOWNLOADER_MIDDLEWARES_BASE = {
    "crawlerproj.middlewares.redirects.RedirectMiddleware": 100,
    "crawlerproj.middlewares.tracking.TrackingMiddleware": 150,
    "crawlerproj.middlewares.retry.RetryMiddleware": 200,
    "crawlerproj.middlewares.sitemap_discovery.SitemapDiscoveryMiddleware": 290,
    "crawlerproj.middlewares.robots.RobotsMiddleware": 300,
    "crawlerproj.middlewares.login.LoginMiddleware": 350,
    "crawlerproj.middlewares.rendering.RenderMiddleware": 370,
    "crawlerproj.middlewares.addresses.AddressMiddleware": 400,
    "crawlerproj.middlewares.revisits.RevisitMiddleware": 500,
    "crawlerproj.middlewares.credentials.CredentialsMiddleware": 550,
    "crawlerproj.middlewares.cookies.CookieMiddleware": 600,
    "crawlerproj.middlewares.downloader_stats.DownloaderStats": 850,
    "crawlerproj.middlewares.backoff.BackoffMiddleware": 900,
}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}

DOWNLOADER = "crawlerproj.engine.downloader.DirectDownloader"
# Only http and https have a handler, since Scrapy would also fetch file:, s3:, ftp: and data: URLs.
DOWNLOAD_HANDLERS_BASE = dict.fromkeys(
    ("http", "https"), "crawlerproj.engine.http_handler.HttpHandler"
)

# The numbers are low, so that pipelines which users add get the finished task row.
ITEM_PIPELINES_BASE = {
    "crawlerproj.pipelines.hash.HashPipeline": 10,
    "crawlerproj.pipelines.dedupe.DedupePipeline": 20,
    # The numbers from 21 to 29 belong to users' pipelines, which must see the final outcome.
    "crawlerproj.pipelines.walls.WallPipeline": 20.5,
    "crawlerproj.pipelines.store.StorePipeline": 30,
    "crawlerproj.engine.core_stats.ItemCountPipeline": 10_000,
}

# The telnet console and remote control are left out, since they run Python for whoever connects.
# AutoThrottle is left out, since the scheduler keeps the pace. Each is added if it is enabled.
EXTENSIONS_BASE = {
    "crawlerproj.engine.core_stats.CoreStats": 0,
    "crawlerproj.engine.metrics.Metrics": 0,
    "scrapy.extensions.closespider.CloseSpider": 0,
    "scrapy.extensions.feedexport.FeedExporter": 0,
    "scrapy.extensions.logcount.LogCount": 0,
    "scrapy.extensions.logstats.LogStats": 0,
    "scrapy.extensions.memusage.MemoryUsage": 0,
}

# scrapy-redis reads these from Scrapy's settings, and a fleet is configured by its environment.
for _name in (
    "MAX_IDLE_TIME_BEFORE_CLOSE",
    "REDIS_ITEMS_KEY",
    "REDIS_START_URLS_AS_SET",
    "REDIS_START_URLS_AS_ZSET",
    "REDIS_START_URLS_KEY",
):
    if os.environ.get(_name):
        globals()[_name] = os.environ[_name]

CONCURRENT_REQUESTS = os.environ.get("CONCURRENT_REQUESTS") or _Settings().concurrent_requests
CONCURRENT_ITEMS = 1  # A response yields one item, and Scrapy starts this many tasks for each.

TWISTED_REACTOR = "twisted.internet.asyncioreactor.AsyncioSelectorReactor"
ASYNCIO_EVENT_LOOP = "uvloop.Loop"

TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "INFO"
LOG_FORMATTER = "crawlerproj.engine.log_formatter.QuietLogFormatter"
WARN_ON_GENERATOR_RETURN_VALUE = False
FEED_EXPORT_ENCODING = "utf-8"
