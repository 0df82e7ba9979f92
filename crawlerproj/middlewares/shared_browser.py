"""The one browser in which a crawl renders pages and logs in."""

from weakref import WeakKeyDictionary

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.engine.stock_settings.given import sent_user_agent
from crawlerproj.net.browser import Browser
from crawlerproj.worker.assignment import worker_of

_BROWSERS: WeakKeyDictionary[Crawler, Browser] = WeakKeyDictionary()


def browser_of(crawler: Crawler) -> Browser:
    if crawler not in _BROWSERS:
        settings = worker_of(crawler).backends.settings
        _BROWSERS[crawler] = browser = Browser(
            settings.browser_path,
            sandbox=settings.browser_sandbox,
            user_agent=sent_user_agent(crawler.settings),
            most_pages=settings.browser_pages,
        )
        crawler.signals.connect(browser.close, signals.spider_closed)
    return _BROWSERS[crawler]
