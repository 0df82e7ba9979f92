"""Skips a strategy's pages whose URL is longer than URLLENGTH_LIMIT."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.model.outcome import Reason, skipped
from crawlerproj.engine.stock_settings.given import number
from crawlerproj.worker.scrapy_requests import TaskEnded, page_of


class UrlLengthMiddleware:
    def __init__(self, limit: float) -> None:
        self._limit = limit

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if (limit := number(crawler.settings, "URLLENGTH_LIMIT")) <= 0:
            raise NotConfigured
        return cls(limit)

    def process_request(self, request: Request) -> None:
        if len(request.url) > self._limit and page_of(request):
            raise TaskEnded(skipped(Reason.IGNORED, "it is longer than URLLENGTH_LIMIT"))
