"""Pauses a whole site when it answers 429 or 503, and speeds up again as it recovers."""

import asyncio
from collections.abc import Awaitable
from datetime import UTC, datetime
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from crawlerproj.core.model.outcome import transient
from crawlerproj.core.policy.pace import (
    LONGEST_AWAITED_PAUSE_S,
    LONGEST_HELD_WAIT_S,
    SLOW_DOWN_STATUSES,
    retry_after_s,
)
from crawlerproj.core.policy.redirect_chains import REDIRECT_STATUSES
from crawlerproj.engine.internals import header
from crawlerproj.worker.fetch import Fetch, SlotFetch
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, find_fetch, page_of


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

    def process_response(
        self, request: Request, response: Response
    ) -> Response | Awaitable[Response]:
        fetch = find_fetch(request)
        if not (fetch and fetch.sent_at):  # A cache or a middleware gave this answer.
            return response
        if response.status in SLOW_DOWN_STATUSES:
            fetch.slow_down(response.status, _retry_after_s(response))
            self._stats.inc_value(f"backoff/{response.status}")
            return response
        # Only a page shows that the site has recovered: a cache may serve robots.txt and scripts.
        if fetch.is_users or page_of(request):
            fetch.note_served()
        if response.status in REDIRECT_STATUSES and (wait_s := _retry_after_s(response)):
            return _wait_before_the_redirect(fetch, response, wait_s)
        return response


def _retry_after_s(response: Response) -> float | None:
    return retry_after_s(
        header(response, b"Retry-After"),
        date_header=header(response, b"Date"),
        now=datetime.now(UTC),
    )


async def _wait_before_the_redirect(fetch: Fetch, response: Response, wait_s: float) -> Response:
    """Delay only the redirect's target. Some proxies send Retry-After with every redirect."""
    can_queue = isinstance(fetch, SlotFetch)
    if wait_s > (LONGEST_AWAITED_PAUSE_S if can_queue else LONGEST_HELD_WAIT_S):
        detail = f"its redirect asks for a wait of {wait_s:,.0f} s"
        raise TaskEnded(transient(f"http_{response.status}", detail))
    fetch.redirect_due = fetch.now() + wait_s
    if not can_queue:
        await asyncio.sleep(wait_s)
    return response
