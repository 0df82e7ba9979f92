"""Sends a task's sub-requests through the downloader, where the pace and the address rule apply."""

from collections.abc import Iterable
from typing import Self

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.worker.fetch import Interrupted
from crawlerproj.worker.scrapy_requests import AlreadyHandled, request_for
from crawlerproj.worker.subrequest import SubRequest


class CrawlerBound:
    """The base of a middleware that needs the crawler, to send sub-requests or to queue tasks."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


async def send_subrequest(
    crawler: Crawler,
    subrequest: SubRequest,
    method: str = "GET",
    headers: Iterable[tuple[str, str]] = (),
    body: bytes = b"",
) -> Response:
    """Return the response, and follow no redirect. Raise TaskEnded or Interrupted without one."""
    try:
        while await subrequest.wait_for_turn():
            request = request_for(subrequest, method=method, headers=list(headers), body=body)
            try:
                return await crawler.engine.download_async(request)
            except AlreadyHandled:
                if not subrequest.stale:
                    break
        raise Interrupted
    finally:
        subrequest.transfer.held.close()
        subrequest.free_connection()
