"""Finds the line of the spider that yields a request which cannot be saved."""

import inspect
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

import scrapy
from scrapy import Request
from scrapy.http import Response

from crawlerproj.engine.payloads import Refused
from crawlerproj.engine.tagged_json import PLAIN
from crawlerproj.middlewares.subrequest_sender import CrawlerBound
from crawlerproj.scheduler import runner_of

_SCRAPY = f"{Path(scrapy.__file__).parent}/"
_SMALL_BYTES = 10_000


class RequestCheckMiddleware(CrawlerBound):
    """It sits next to the spider, whose generator still stands at its `yield` when this runs."""

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in start:
            if isinstance(output, Request) and not self._is_plain(output):
                self._check(output, start, None)
            yield output

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Request) and not self._is_plain(output):
                self._check(output, result, response)
            yield output

    def _is_plain(self, request: Request) -> bool:
        """Tell at little cost that a request can be saved, as nearly all can."""
        spider = self._crawler.spider
        for method in (request.callback, request.errback):
            if method and getattr(method, "__self__", None) is not spider:
                return False
        for value in (*request.meta.values(), *request.cb_kwargs.values()):
            if type(value) not in PLAIN or (type(value) is str and len(value) > _SMALL_BYTES):
                return False
        return len(request.body) < _SMALL_BYTES

    def _check(self, request: Request, source: object, response: Response | None) -> None:
        intake = runner_of(self._crawler).intake
        try:
            intake.payloads.as_json(request)
        except Refused:
            if frame := _users_frame(source, set()):
                code, line = frame.f_code, frame.f_lineno
                intake.yielded_at[request] = f"{Path(code.co_filename).name}:{line}"
            elif response and response.request:  # The callback has returned its requests.
                callback = response.request.callback or getattr(self._crawler.spider, "parse", None)
                with suppress(AttributeError):
                    code = callback.__code__  # type: ignore[union-attr]
                    place = f"{Path(code.co_filename).name}:{code.co_firstlineno}"
                    intake.yielded_at[request] = place


def _users_frame(generator: object, seen: set[int]) -> FrameType | None:
    """Return the innermost suspended frame of the user's, among generators that wrap each other."""
    frame = getattr(generator, "gi_frame", None) or getattr(generator, "ag_frame", None)
    if frame is None or id(generator) in seen:
        return None
    seen.add(id(generator))
    for inner in (getattr(generator, "gi_yieldfrom", None), *frame.f_locals.values()):
        is_a_generator = inspect.isgenerator(inner) or inspect.isasyncgen(inner)
        if is_a_generator and (found := _users_frame(inner, seen)):
            return found
    return None if frame.f_code.co_filename.startswith(_SCRAPY) else frame
