"""Fetches one URL within its time and size limits. Every failure leaves as a verdict.

Scrapy's own handlers can neither check the address that they connect to nor limit a body's size
while they decode it.
"""

import asyncio
import re
import time
from dataclasses import replace
from functools import partial
from ipaddress import ip_address

from scrapy import Request, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from twisted.python.failure import Failure

from crawlerproj.core.extract.sitemap_parser import MOST_SITEMAP_BYTES
from crawlerproj.core.model.outcome import Reason, permanent, transient
from crawlerproj.core.model.proxy import Proxy
from crawlerproj.core.policy.robots_rules import MOST_ROBOTS_BYTES
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.engine.body_reader import BodyLimits, BodyReader
from crawlerproj.engine.internals import fields_of, set_fields
from crawlerproj.engine.scrapy_errors import exception_for
from crawlerproj.engine.stock_settings.handler_settings import HandlerSettings
from crawlerproj.net.http.connection import Reply
from crawlerproj.net.http.failures import (
    FAILURES,
    ConnectFailed,
    ProxyFailure,
    StaleConnection,
    verdict_on,
)
from crawlerproj.net.http.pools import Pools
from crawlerproj.worker.assignment import addon_of
from crawlerproj.worker.fetch import Fetch
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, Unreachable, fetch_of
from crawlerproj.worker.task_fetch import TaskFetch

_ORIGIN = re.compile(r"^[^/]*//[^/?]*/?")
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class HttpHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        addon = addon_of(crawler)
        self._given = given = HandlerSettings.read(crawler.settings)
        self._pools = Pools(addon.settings, given.tls_limits, compression=given.compression)
        self._bodies = BodyReader(addon.worker.sink.has_backlog) if addon.worker else BodyReader()

    async def download_request(self, request: Request) -> Response:
        fetch = fetch_of(request)
        if not fetch.is_users:
            reply, body = await self._exchange(request, request.url, fetch)
            response = Response(request.url, reply.status, body=body, request=request)
            reply.head.fields.pop(b"Content-Encoding", None)
            set_fields(response.headers, reply.head.fields)
            return response
        try:
            return await self._response_for_users_code(request, fetch)
        except TaskEnded as error:
            fetch.failure = error.verdict.reason or fetch.failure
            raise exception_for(error.verdict) from None

    async def close(self) -> None:
        self._pools.close()

    async def _response_for_users_code(self, request: Request, fetch: Fetch) -> Response:
        """Return the response as Scrapy's own handler and its decompression would."""
        # The path and the query are sent as the spider has written them.
        url = request.url.partition("#")[0]
        target = _ORIGIN.sub("/", url, count=1)
        reply, body = await self._exchange(request, origin_of(fetch.url) + target, fetch)
        headers = Headers()
        set_fields(headers, reply.head.fields)
        if self._given.compression:
            headers.pop("Content-Encoding", None)
        kind = responsetypes.from_args(headers=headers, url=request.url, body=body)
        protocol = "HTTP/1.1" if reply.head.modern else "HTTP/1.0"
        response = kind(url, reply.status, body=body, protocol=protocol)
        response.ip_address = ip_address(reply.peer[0]) if reply.peer else None
        response.headers = headers
        if stop := fetch.transfer.stopped or self._signal(
            signals.bytes_received, request, data=body
        ):
            assert isinstance(stop, StopDownload)
            response.flags.append("download_stopped")
            if stop.fail:
                stop.response = response
                raise stop
        return response

    async def _exchange(self, request: Request, url: str, fetch: Fetch) -> tuple[Reply, bytes]:
        options, transfer, meta = fetch.options, fetch.transfer, request.meta
        timeout_s, started = meta.get("download_timeout") or options.timeout, time.monotonic()
        fields = fields_of(request.headers)
        if fetch.is_users:
            fields.setdefault(b"Accept", [])  # The spider's settings decide on it.
        proxy = _proxy_named_by(meta.get("proxy"), fields.pop(b"Proxy-Authorization", None))
        try:
            async with asyncio.timeout(timeout_s) as transfer.deadline:
                with await self._pools.request(
                    request.method,
                    url,
                    fields,
                    request.body,
                    private_allowed=fetch.may_reach_private(url),
                    verify_tls=options.verify_tls,
                    legacy_tls=options.legacy_tls,
                    proxy=proxy,
                    source=self._given.source_for(meta),
                ) as reply:
                    fetch.status = reply.status
                    meta["download_latency"] = time.monotonic() - started
                    if fetch.is_users and self._stops_at_the_headers(request, reply, fetch):
                        return reply, b""
                    limits = _limits_for(fetch, meta.get("download_maxsize"))
                    if fetch.is_users and not self._given.compression:
                        limits = replace(limits, decodes=False)
                    body = await self._bodies.read(
                        reply,
                        limits,
                        transfer.held,
                        partial(_wait_aside, fetch),
                        fetch.account.brand,
                    )
                    fetch.work.note_received(fetch, len(body))
                    self._given.warn_if_large(request, len(body), is_users=fetch.is_users)
                    return reply, body
        except TimeoutError:
            if transfer.aborted:
                fetch.put_back()
                raise AlreadyHandled from None
            detail = f"no complete answer within {timeout_s:g} s"
            raise TaskEnded(transient(Reason.TIMEOUT, detail)) from None
        except FAILURES as error:
            # The site may have acted on the request, so a user's POST is not repeated unasked.
            is_repeatable = request.method in _SAFE_METHODS or not fetch.is_users
            if isinstance(error, StaleConnection) and is_repeatable and fetch.send_again():
                raise AlreadyHandled from None
            verdict = verdict_on(error)
            if proxy and verdict.detail:
                verdict = replace(verdict, detail=_about_meta(verdict.detail))
                fetch.its_proxy_failed = isinstance(error, ProxyFailure)
            ending = Unreachable if isinstance(error, ConnectFailed) else TaskEnded
            raise ending(verdict) from None
        finally:
            transfer.deadline = None

    def _stops_at_the_headers(self, request: Request, reply: Reply, fetch: Fetch) -> bool:
        headers, length = Headers(), reply.framing.announced
        set_fields(headers, reply.head.fields)
        fetch.transfer.stopped = self._signal(
            signals.headers_received, request, headers=headers, body_length=length
        )
        return fetch.transfer.stopped is not None

    def _signal(self, signal: object, request: Request, **arguments: object) -> Exception | None:
        """Send the signal, and return the StopDownload that a receiver has raised, if any."""
        send, spider = self.crawler.signals.send_catch_log, self.crawler.spider
        for _, result in send(signal, request=request, spider=spider, **arguments):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                return result.value
        return None


def _wait_aside(fetch: Fetch, size: int) -> None:
    fetch.transfer.lift_deadline()
    fetch.set_aside(size)


def _proxy_named_by(url: str | None, credentials: list[bytes] | None) -> Proxy | None:
    if not url:
        return None
    try:
        proxy = Proxy.named_by(url if "://" in url else f"http://{url}", "")
    except ValueError as error:  # Going on without the proxy would show the site our address.
        raise TaskEnded(permanent(Reason.INTERNAL, _about_meta(str(error)))) from None
    return replace(proxy, authorization=credentials[-1].decode("latin-1")) if credentials else proxy


def _about_meta(problem: str) -> str:
    return problem.replace("PROXY_URL", 'meta["proxy"]')


def _limits_for(fetch: Fetch, maxsize: int | None) -> BodyLimits:
    limit, images = fetch.options.byte_limit, fetch.options.images
    if fetch.is_robots:
        return BodyLimits(MOST_ROBOTS_BYTES, MOST_ROBOTS_BYTES, truncates=True)
    if fetch.is_users:
        most = maxsize or limit(html=False)
        return BodyLimits(most, most, any_status=True)
    if not isinstance(fetch, TaskFetch):
        return BodyLimits(limit(html=True), limit(html=True), any_status=True)
    if fetch.is_page:
        return BodyLimits(limit(html=True), limit(html=False), refuses_media=True, images=images)
    return BodyLimits(MOST_SITEMAP_BYTES, MOST_SITEMAP_BYTES, truncates=True)
