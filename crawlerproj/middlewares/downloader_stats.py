"""Scrapy's `downloader/*` statistics, without building the text of each request to measure it."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, Response
from scrapy.statscollectors import StatsCollector
from scrapy.utils.python import global_object_name

from crawlerproj.engine.internals import fields_of
from crawlerproj.engine.scrapy_errors import exception_for
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, find_fetch

_LINE_BYTES = 19  # About what a request line or a status line adds to its variable parts.


class DownloaderStats:
    """It counts a request when that ends, since one that is put back may never be sent."""

    def __init__(self, stats: StatsCollector) -> None:
        self._add = stats.inc_value

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("DOWNLOADER_STATS"):
            raise NotConfigured
        return cls(crawler.stats)

    def process_response(self, request: Request, response: Response) -> Response:
        self._count(request)
        self._add("downloader/response_count")
        self._add(f"downloader/response_status_count/{response.status}")
        self._add("downloader/response_bytes", len(response.body) + _size_of(response.headers))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        fetch = find_fetch(request)
        if fetch and fetch.sent_at and not isinstance(exception, AlreadyHandled):
            error = (
                exception_for(exception.verdict) if isinstance(exception, TaskEnded) else exception
            )
            self._count(request)
            self._add("downloader/exception_count")
            self._add(f"downloader/exception_type_count/{global_object_name(type(error))}")

    def _count(self, request: Request) -> None:
        self._add("downloader/request_count")
        self._add(f"downloader/request_method_count/{request.method}")
        size = len(request.url) + len(request.body) + _size_of(request.headers)
        self._add("downloader/request_bytes", size)


def _size_of(headers: Headers) -> int:
    size = _LINE_BYTES
    for name, values in fields_of(headers).items():
        for value in values:
            size += len(name) + len(value) + 4
    return size
