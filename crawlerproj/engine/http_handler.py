"""Fetches one URL within its time and size limits. Every failure leaves as a verdict.

Scrapy's own handlers can neither check the address that they connect to nor limit a body's size
while they decode it.
"""

import asyncio

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.addon import worker_of
from crawlerproj.core.extract.sitemap_parser import MOST_SITEMAP_BYTES
from crawlerproj.core.model.outcome import Reason, transient
from crawlerproj.core.policy.robots_rules import MOST_ROBOTS_BYTES
from crawlerproj.engine.body_reader import BodyLimits, BodyReader
from crawlerproj.engine.internals import fields_of, set_fields
from crawlerproj.net.http.failures import FAILURES, ConnectFailed, StaleConnection, verdict_on
from crawlerproj.net.http.pools import Pools
from crawlerproj.worker.fetch import Fetch
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, Unreachable, fetch_of
from crawlerproj.worker.subrequest import SubRequest
from crawlerproj.worker.task_fetch import TaskFetch


class HttpHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        worker = worker_of(crawler)
        self._pools = Pools(worker.backends.settings)
        self._bodies = BodyReader(worker.sink.has_backlog)

    async def download_request(self, request: Request) -> Response:
        fetch = fetch_of(request)
        options, transfer = fetch.options, fetch.transfer
        try:
            async with asyncio.timeout(options.timeout) as transfer.deadline:
                with await self._pools.request(
                    request.method,
                    request.url,
                    fields_of(request.headers),
                    request.body,
                    private_allowed=fetch.may_reach_private(request.url),
                    verify_tls=options.verify_tls,
                ) as reply:
                    fetch.status = reply.status
                    body = await self._bodies.read(
                        reply, _limits_for(fetch), transfer.held, transfer.lift_deadline
                    )
        except TimeoutError:
            if transfer.aborted:
                fetch.put_back()
                raise AlreadyHandled from None
            detail = f"no complete answer within {options.timeout:g} s"
            raise TaskEnded(transient(Reason.TIMEOUT, detail)) from None
        except FAILURES as error:
            if isinstance(error, StaleConnection) and fetch.send_again():
                raise AlreadyHandled from None
            ending = Unreachable if isinstance(error, ConnectFailed) else TaskEnded
            raise ending(verdict_on(error)) from None
        finally:
            transfer.deadline = None
        response = Response(request.url, reply.status, body=body, request=request)
        set_fields(response.headers, reply.head.fields)
        return response

    async def close(self) -> None:
        self._pools.close()


def _limits_for(fetch: Fetch) -> BodyLimits:
    limit, images = fetch.options.byte_limit, fetch.options.images
    if isinstance(fetch, TaskFetch) and fetch.is_page:
        return BodyLimits(limit(html=True), limit(html=False), refuses_media=True, images=images)
    if isinstance(fetch, SubRequest) and not fetch.is_robots:
        return BodyLimits(limit(html=True), limit(html=True), any_status=True)
    most = MOST_SITEMAP_BYTES if isinstance(fetch, TaskFetch) else MOST_ROBOTS_BYTES
    return BodyLimits(most, most, truncates=True)
