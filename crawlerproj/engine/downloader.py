"""Scrapy's downloader, without its queue for each site: the scheduler has kept the pace already."""

import asyncio
from collections.abc import Awaitable, Callable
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

_Hook = Callable[..., Any]
_Result = Response | Request


class DirectDownloader(Downloader):
    """It calls the middlewares itself, since Scrapy's manager costs several times as much."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._on_request = self._hooks("process_request")
        self._on_response = self._hooks("process_response")
        self._on_exception = self._hooks("process_exception")
        self._delays = bool(self.settings.getfloat("DOWNLOAD_DELAY") or self.per_slot_settings)

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[_Result]:
        if self._delays:  # Somebody wants to be slower still, and Scrapy's queues see to that.
            return super().fetch(request)
        self.active.add(request)
        return Deferred.fromFuture(asyncio.ensure_future(self._through_middlewares(request)))

    def _hooks(self, name: str) -> list[_Hook]:
        hooks: list[_Hook] = [hook for hook in self.middleware.methods[name] if hook]
        return [
            partial(hook, spider=self.crawler.spider)
            if argument_is_required(hook, "spider")
            else hook
            for hook in hooks
        ]

    async def _through_middlewares(self, request: Request) -> _Result:
        try:
            try:
                result = await self._response_to(request)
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
        finally:
            self.active.remove(request)

    async def _response_to(self, request: Request) -> _Result | None:
        for hook in self._on_request:
            returned = hook(request=request)
            if returned is not None and (result := await _checked(hook, returned)):
                return result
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
