"""Fetches one URL within its time and size limits. Every failure leaves as a verdict.

It is built on aiohttp, which Scrapy depends on, because Scrapy's own handlers can neither check
the address that they connect to nor limit a body's size while they decode it.
"""

import asyncio

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.downloader.bodies import BodyReader, Wanted
from crawlerproj.downloader.connections import (
    Pools,
    StaleConnection,
)
from crawlerproj.downloader.failures import FAILURES, ending_for
from crawlerproj.items import Concluded, Ended, visit_of
from crawlerproj.model.outcome import Reason, transient
from crawlerproj.policy.robots import MOST_ROBOTS_BYTES
from crawlerproj.scheduling.visit import Visit
from crawlerproj.spiders.base import FrontierSpider


class HttpHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        assert isinstance(crawler.spider, FrontierSpider)
        self._pools = Pools(crawler.spider.worker.backends.settings)
        self._bodies = BodyReader()

    async def download_request(self, request: Request) -> Response:
        visit = visit_of(request)
        options = visit.run.options
        try:
            async with (
                asyncio.timeout(options.timeout) as visit.deadline,
                self._pools.request(
                    request.method,
                    request.url,
                    request.headers.to_tuple_list(),
                    request.body,
                    private_allowed=visit.private_allowed,
                    verify_tls=options.verify_tls,
                ) as reply,
            ):
                visit.status = reply.status
                body = await self._bodies.read(reply, _wanted(visit), visit.until_concluded)
                return Response(request.url, reply.status, reply.raw_headers, body, request=request)
        except TimeoutError:
            if visit.aborted:
                visit.put_back()
                raise Concluded from None
            detail = f"no complete answer within {options.timeout:g} s"
            raise Ended(transient(Reason.TIMEOUT, detail)) from None
        except FAILURES as error:
            if isinstance(error, StaleConnection) and visit.send_again():
                raise Concluded from None
            raise ending_for(error) from None
        finally:
            visit.deadline = None

    async def close(self) -> None:
        await self._pools.close()


def _wanted(visit: Visit) -> Wanted:
    if visit.is_probe:
        return Wanted(MOST_ROBOTS_BYTES, MOST_ROBOTS_BYTES, truncates=True)
    limit = visit.run.options.byte_limit
    return Wanted(limit(html=True), limit(html=False), refuses_media=True)
