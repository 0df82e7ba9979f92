"""Sends a visit's errands through the downloader, where the pace and the address rule apply."""

from collections.abc import Iterable
from typing import Self

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.policy.redirect_chains import REDIRECT_STATUSES, location_url
from crawlerproj.items import Concluded, request_for
from crawlerproj.worker.subrequest_fetch import Errand


class Interrupted(Exception):
    """The lease has ended or the site has paused us, so the visit has to start over later."""


class ErrandRunner:
    """A middleware that sends errands needs the crawler for it."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


async def run_errand(
    crawler: Crawler,
    errand: Errand,
    method: str = "GET",
    headers: Iterable[tuple[str, str]] = (),
    body: bytes = b"",
) -> Response:
    """Follows no redirect. Raises Ended if no answer comes, and Interrupted."""
    errand.visit.errand = errand
    try:
        while await errand.turn():
            errand.stale = False
            request = request_for(errand, method=method, headers=list(headers), body=body)
            try:
                return await crawler.engine.download_async(request)
            except Concluded:
                if not errand.stale:
                    break
        raise Interrupted
    finally:
        errand.visit.errand = None
        errand.until_concluded.close()
        errand.answered()


def redirect_of(response: Response) -> str | None:
    if response.status not in REDIRECT_STATUSES:
        return None
    return location_url(response.headers.get("Location") or b"", response.url)
