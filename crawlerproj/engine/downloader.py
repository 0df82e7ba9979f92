"""Scrapy's downloader, without its queue for each site: the scheduler has kept the pace already."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.deprecate import argument_is_required
from scrapy.utils.python import global_object_name
from twisted.internet.defer import Deferred

from crawlerproj.core.model.outcome import Reason, permanent
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.engine.standalone_requests import StandaloneRequests
from crawlerproj.engine.stock_settings.handler_settings import check_the_proxy_is_used
from crawlerproj.worker.assignment import addon_of
from crawlerproj.worker.fetch import Fetch
from crawlerproj.worker.other_sites import lease_for
from crawlerproj.worker.scrapy_requests import (
    AlreadyHandled,
    TaskEnded,
    find_fetch,
    http_url_of,
    tie,
)
from crawlerproj.worker.subrequest import SubRequest

_MOST_REPLACEMENTS = 20
# A middleware may send a request of its own, and wait for it while it handles this fetch.
_HANDLED: ContextVar[Fetch | None] = ContextVar("handled_fetch", default=None)
_Hook = Callable[..., Any]
_Result = Response | Request


class DirectDownloader(Downloader):
    """It calls the middlewares itself, since Scrapy's manager costs several times as much."""

    def __init__(self, crawler: Crawler) -> None:
        # Add-ons that were loaded after ours may have brought a download handler.
        handlers = crawler.settings.getwithbase("DOWNLOAD_HANDLERS")
        check_the_proxy_is_used(handlers, addon_of(crawler).settings)
        super().__init__(crawler)
        self._on_request = self._hooks("process_request")
        self._on_response = self._hooks("process_response")
        self._on_exception = self._hooks("process_exception")
        self._standalone = StandaloneRequests(crawler, self._through_middlewares)
        self._addon = addon_of(crawler)
        self._delays = bool(
            self.settings.getfloat("DOWNLOAD_DELAY")
            or self.settings.getbool("AUTOTHROTTLE_ENABLED")
            or self.per_slot_settings
        )

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[_Result]:
        self.active.add(request)
        return Deferred.fromFuture(asyncio.ensure_future(self._fetch(request)))

    def needs_backout(self) -> bool:
        """Leave the limit to the scheduler, where that alone makes requests.

        Scrapy also counts responses that wait for the CPU, and one brand's would hold up all.
        """
        return not self._addon.is_standing and super().needs_backout()

    def _hooks(self, name: str) -> list[_Hook]:
        hooks: list[_Hook] = [hook for hook in self.middleware.methods[name] if hook]
        return [
            partial(hook, spider=self.crawler.spider)
            if argument_is_required(hook, "spider")
            else hook
            for hook in hooks
        ]

    async def _fetch(self, request: Request) -> _Result:
        try:
            if (fetch := find_fetch(request)) is None:
                return await self._standalone.send(request, _HANDLED.get())
            if (fetch.is_robots or isinstance(fetch, SubRequest)) and fetch.goes_to_another_site:
                async with lease_for(fetch, self._addon.sites):
                    result = await self._through_middlewares(request)
            else:
                result = await self._through_middlewares(request)
            if isinstance(result, Request) and not fetch.is_users:
                result = await self._answer_in_place_of(fetch, result)
                result.request = request
            return result
        finally:
            self.active.remove(request)

    async def _answer_in_place_of(self, fetch: Fetch, request: Request) -> Response:
        """Send the request that a middleware has put in place of one of ours."""
        for _ in range(_MOST_REPLACEMENTS):
            url = http_url_of(request)
            if url and origin_of(url) == origin_of(fetch.url):
                tie(request, fetch)
                result = await self._through_middlewares(request)
            else:
                tie(request, None)
                result = await self._standalone.send(request, fetch)
            if isinstance(result, Response):
                return result
            request = result
        raise TaskEnded(permanent(Reason.INTERNAL, "middlewares replace it again and again"))

    async def _through_middlewares(self, request: Request) -> _Result:
        _HANDLED.set(fetch := find_fetch(request))
        try:
            result = await self._response_to(request, fetch)
        except Exception as error:
            for hook in self._on_exception:
                if result := await _checked(hook, hook(request=request, exception=error)):
                    break
            else:
                raise
        for hook in self._on_response:
            if isinstance(result, Request):
                break
            returned = hook(request=request, response=result)
            if returned is not result:
                result = await _checked(hook, returned, may_be_none=False)
        assert result is not None
        return result

    async def _response_to(self, request: Request, fetch: Fetch | None) -> _Result | None:
        for hook in self._on_request:
            returned = hook(request=request)
            if returned is not None and (result := await _checked(hook, returned)):
                if fetch and isinstance(result, Response):
                    fetch.status = result.status
                return result
        if fetch and not (fetch.take_connection() or await fetch.wait_for_connection()):
            fetch.put_back()
            raise AlreadyHandled
        try:
            # If somebody wants to be slower still, Scrapy's queues see to that.
            response = await (self._enqueue_request if self._delays else self._send)(request)
            if fetch:
                fetch.status = response.status  # Another handler than ours does not note it.
            return response
        finally:
            if fetch:
                fetch.leave_connection()

    async def _send(self, request: Request) -> Response:
        send = partial(self.signals.send_catch_log, request=request, spider=self.crawler.spider)
        send(signals.request_reached_downloader)
        try:
            response = await self.handlers.download_request_async(request)
            send(signals.response_downloaded, response=response)
            return response
        finally:
            send(signals.request_left_downloader)


async def _checked(
    hook: _Hook, returned: Awaitable[object] | object, *, may_be_none: bool = True
) -> _Result | None:
    result = await (returned if asyncio.iscoroutine(returned) else ensure_awaitable(returned))
    if isinstance(result, Response | Request) or (result is None and may_be_none):
        return result
    name = global_object_name(getattr(hook, "func", hook))
    raise TypeError(f"{name} returned {type(result).__name__}, not a Response or a Request")
