"""Gives every request the default headers, JSON errors and a timeout for stalled clients."""

import asyncio
import contextlib
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawlerproj.web import limits
from crawlerproj.web.error_responses import error_response

_SEARCH = re.compile(r"/v1/crawlers/[^/]+/search")
_DISCARD_FOR_S = 5
_UNLESS_SET = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "Retry-After"}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "86400",
}


class ResponseMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange, app = _Exchange(scope, receive, send), self._app
        if exchange.is_search and scope["method"] == "OPTIONS":
            app = Response(status_code=204, headers=_PREFLIGHT)
        try:
            await app(scope, exchange.receive, exchange.send)
        except Exception as error:
            answer = await error_response(Request(scope), error)
            # Once the response has begun, no error is sent. The server then cuts the connection, so
            # that half a download cannot look complete.
            if not exchange.answering:
                await answer(scope, exchange.receive, exchange.send)


class _Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        headers = Headers(scope=scope)
        self._unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
        self.is_search = bool(_SEARCH.fullmatch(scope["path"]))
        self.answering = False

    async def receive(self) -> Message:
        message = await self._receive()
        self._unread = bool(message.get("more_body"))
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.answering, headers = True, MutableHeaders(scope=message)
            for name, value in (_UNLESS_SET | (_ANY_ORIGIN if self.is_search else {})).items():
                headers.setdefault(name, value)
        async with asyncio.timeout(limits.STALL_SECONDS):
            if self._unread and "body" in message and not message.get("more_body"):
                await self._send({**message, "more_body": True})
                await self._discard_request_body()
                message = {"type": "http.response.body"}
            await self._send(message)

    async def _discard_request_body(self) -> None:
        """Read and discard the rest of the request body, for a few seconds at most.

        A client that is still sending would otherwise see a connection reset in place of the error.
        """
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_DISCARD_FOR_S):
                while self._unread:
                    await self.receive()
