"""Fetches one URL within its time and size limits. Every failure leaves as a verdict.

Scrapy's own handlers can neither check the address that they connect to nor limit a body's size
while they decode it.
"""

import asyncio

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.extract.sitemap_parser import MOST_SITEMAP_BYTES
from crawlerproj.core.model.outcome import Reason, transient
from crawlerproj.core.policy.robots_rules import MOST_ROBOTS_BYTES
from crawlerproj.engine.body_reader import BodyReader, Wanted
from crawlerproj.items import Concluded, Ended, Unreachable, call_of
from crawlerproj.net.http.failures import FAILURES, StaleConnection, Unconnected, verdict_on
from crawlerproj.net.http.pools import Pools
from crawlerproj.spiders.base import FrontierSpider
from crawlerproj.worker.fetch import Call
from crawlerproj.worker.subrequest_fetch import Errand
from crawlerproj.worker.task_fetch import Visit


class HttpHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        assert isinstance(crawler.spider, FrontierSpider)
        self._pools = Pools(crawler.spider.worker.backends.settings)
        self._bodies = BodyReader(crawler.spider.worker.sink.has_backlog)

    async def download_request(self, request: Request) -> Response:
        call = call_of(request)
        options = call.run.options
        try:
            async with asyncio.timeout(options.timeout) as call.deadline:
                with await self._pools.request(
                    request.method,
                    request.url,
                    dict(dict.items(request.headers)),
                    request.body,
                    private_allowed=call.private_allowed,
                    verify_tls=options.verify_tls,
                ) as reply:
                    call.status = reply.status
                    body = await self._bodies.read(
                        reply, _wanted(call), call.until_concluded, call.lift_deadline
                    )
        except TimeoutError:
            if call.aborted:
                call.put_back()
                raise Concluded from None
            detail = f"no complete answer within {options.timeout:g} s"
            raise Ended(transient(Reason.TIMEOUT, detail)) from None
        except FAILURES as error:
            if isinstance(error, StaleConnection) and call.send_again():
                raise Concluded from None
            raise (Unreachable if isinstance(error, Unconnected) else Ended)(
                verdict_on(error)
            ) from None
        finally:
            call.deadline = None
        response = Response(request.url, reply.status, body=body, request=request)
        dict.update(response.headers, reply.head.fields)  # They are in Scrapy's form already.
        return response

    async def close(self) -> None:
        self._pools.close()


def _wanted(call: Call) -> Wanted:
    limit = call.run.options.byte_limit
    if isinstance(call, Visit) and call.is_page:
        return Wanted(
            limit(html=True), limit(html=False), refuses_media=True, images=call.run.options.images
        )
    if isinstance(call, Errand) and not call.is_robots:
        return Wanted(limit(html=True), limit(html=True), any_status=True)
    most = (
        MOST_SITEMAP_BYTES if isinstance(call, Visit) and not call.is_probe else MOST_ROBOTS_BYTES
    )
    return Wanted(most, most, truncates=True)
