"""Pauses a whole site when it answers 429 or 503, and speeds up again as it recovers."""

from datetime import UTC, datetime
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from crawlerproj.core.policy.pace import SLOW_DOWN_STATUSES, retry_after_s
from crawlerproj.engine.internals import header
from crawlerproj.worker.scrapy_requests import AlreadyHandled, find_fetch, page_of


class BackoffMiddleware:
    """It sits next to the downloader. The waiting is done in the scheduler, and holds no slot."""

    def __init__(self, stats: StatsCollector) -> None:
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.stats)

    def process_request(self, request: Request) -> None:
        fetch = find_fetch(request)
        if fetch and not fetch.may_send():
            fetch.put_back()
            raise AlreadyHandled

    def process_response(self, request: Request, response: Response) -> Response:
        fetch = find_fetch(request)
        if not (fetch and fetch.sent_at):  # A cache or a middleware gave this answer.
            return response
        if response.status in SLOW_DOWN_STATUSES:
            wait_s = retry_after_s(
                header(response, b"Retry-After"),
                date_header=header(response, b"Date"),
                now=datetime.now(UTC),
            )
            if fetch.slow_down(response.status, wait_s):
                self._stats.inc_value(f"backoff/{response.status}")
        # Only a page shows that the site has recovered: a cache may serve robots.txt and scripts.
        elif fetch.is_users or page_of(request):
            fetch.note_served()
        return response
