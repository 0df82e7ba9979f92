"""Keeps each site's pace, and pauses the whole site on a 429 or 503."""

from datetime import UTC, datetime
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from crawlerproj.core.policy.pace import SLOW_DOWN_STATUSES, retry_after_s
from crawlerproj.core.policy.urls import site_of
from crawlerproj.items import Concluded, call_of, header, visit_of


class BackoffMiddleware:
    """It sits next to the downloader, so only requests that really go out count toward the pace.

    The waiting is done in the scheduler, where it holds no slot.
    """

    def __init__(self, stats: StatsCollector) -> None:
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.stats)

    def process_request(self, request: Request) -> None:
        call = call_of(request)
        if not call.send():
            call.put_back()
            raise Concluded

    def process_response(self, request: Request, response: Response) -> Response:
        call, visit = call_of(request), visit_of(request)
        site, now = call.lane.site, call.now()
        sent_at = call.sent_at or now
        if visit is None and site_of(request.url) != site.name:
            pass  # Another site's answer to an errand says nothing of this one.
        elif response.status in SLOW_DOWN_STATUSES:
            wait_s = retry_after_s(
                header(response, b"Retry-After"),
                date_header=header(response, b"Date"),
                now=datetime.now(UTC),
            )
            site.pace.refused(
                response.status, wait_s, sent_at=sent_at, now=now, again=call.failed_before
            )
            site.pace_unsaved = True
            self._stats.inc_value(f"backoff/{response.status}")
        elif visit and visit.is_page:  # Nor does a robots.txt or a script that a cache serves.
            site.pace.answered(sent_at=sent_at, now=now)
        self._stats.inc_value("response_received_count")
        call.answered()
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        call_of(request).answered()
