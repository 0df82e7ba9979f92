"""Leaves out, for speed, the steps of Scrapy's engine that nobody has a use for."""

from typing import Any, Self

from pydispatch import dispatcher
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.signalmanager import SignalManager
from twisted.python.failure import Failure

from crawlerproj.spiders.base import FrontierSpider


class Shortcuts:
    """No setting names the classes in question, so this changes the engine that was made."""

    def __init__(self, crawler: Crawler, spider: FrontierSpider) -> None:
        self._crawler = crawler
        self._parse = spider.parse
        self._parse_is_ours = type(spider).parse is FrontierSpider.parse  # A subclass's may yield.
        crawler.signals.connect(self._take_over, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, FrontierSpider):
            raise NotConfigured
        return cls(crawler, crawler.spider)

    def _take_over(self) -> None:
        engine = self._crawler.engine
        self._scraper = scraper = engine.scraper
        engine.signals = scraper.signals = engine.downloader.signals = _Signals(self._crawler)
        if self._parse_is_ours and not scraper.spidermw.middlewares:
            self._scrape_in_full = scraper._scrape
            scraper._scrape = self._scrape  # type: ignore[method-assign]

    async def _scrape(self, result: Response | Failure, request: Request) -> None:
        """A page gives exactly one item, so it needs no chain of generators and no queue."""
        if isinstance(result, Response) and request.callback == self._parse:
            await self._scraper.start_itemproc_async(self._parse(result), response=result)
        else:
            await self._scrape_in_full(result, request)


class _Signals(SignalManager):
    def send_catch_log(self, signal: Any, **arguments: Any) -> list[tuple[Any, Any]]:
        return super().send_catch_log(signal, **arguments) if self._is_heard(signal) else []

    async def send_catch_log_async(self, signal: Any, **arguments: Any) -> list[tuple[Any, Any]]:
        if not self._is_heard(signal):
            return []
        return await super().send_catch_log_async(signal, **arguments)

    def _is_heard(self, signal: Any) -> bool:
        receivers = dispatcher.connections.get(id(self.sender), ())
        return (
            signal in receivers
            or dispatcher.Any in receivers
            or id(dispatcher.Any) in dispatcher.connections
        )
