"""No route under /v1 runs, and no body is read, before the caller is known and allowed."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Depends, Header, Path, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import Message

from crawlerproj.backends import Backends
from crawlerproj.model.crawler import Crawler
from crawlerproj.storage.tokens import TokenKind
from crawlerproj.web import limits
from crawlerproj.web.answers import Failure
from crawlerproj.web.errors import Refused
from crawlerproj.web.service import Caller, Service


class _Guarded(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            service: Service = request.app.state.service
            request.state.caller = caller = await run_in_threadpool(self._admit, service, request)
            async with service.requests.taken_by(caller.account):
                return await handle(await _with_body(request) if self.body_field else request)

        return guarded

    def _admit(self, service: Service, request: Request) -> Caller:
        caller = service.caller_of(request)
        if caller.token.kind is TokenKind.SEARCH and self.name != "search":
            raise Refused(403, "this token can only search")
        if caller.token.crawler not in (None, request.path_params.get("name")):
            raise Refused(403, "this token can only search another crawler")
        service.count_call(caller)
        address = unquote_to_bytes(request.scope["raw_path"] + b"?" + request.scope["query_string"])
        if b"\0" in address or address.decode(errors="ignore").encode() != address:
            raise Refused(400, "the path and query must be UTF-8, without NUL")
        return caller


async def _with_body(request: Request) -> Request:
    """The same request, with a body that is bounded, and is JSON whatever its type says."""
    too_large = Refused(413, f"a body takes at most {limits.BODY_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > limits.BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > limits.BODY_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise Refused(408, f"the body did not arrive within {limits.BODY_SECONDS} s") from None
    await run_in_threadpool(_check_json, body)

    async def receive() -> Message:
        return {"type": "http.request", "body": bytes(body)}

    MutableHeaders(scope=request.scope)["content-type"] = "application/json"
    return Request(request.scope, receive)


def _check_json(body: bytearray) -> None:
    try:  # Unlike Python's parser, this one refuses lone surrogates and deep nesting.
        document = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise Refused(400, f"the body is not valid JSON in UTF-8: {error}") from None
    if not isinstance(document, dict):
        raise Refused(422, "the body must be a JSON object")
    pending: list[tuple[str, object]] = [("", document)]
    for place, value in pending:
        if isinstance(value, str) and "\0" in value:
            raise Refused(422, f"{place}: text cannot hold NUL", place)
        if isinstance(value, dict | list) and len(pending) + len(value) > limits.BODY_VALUES:
            raise Refused(413, f"a body holds at most {limits.BODY_VALUES:,} values", place or None)
        if isinstance(value, list):
            pending += [(place, item) for item in value]
        for key, item in value.items() if isinstance(value, dict) else ():
            field = f"{place}.{key}".removeprefix(".")[:200]
            if key.lower().endswith("_env") or key == "urls_file":
                problem = "the API reads no file and no variable; give the value itself"
                raise Refused(422, f"{field}: {problem}", field)
            pending += [(field, key), (field, item)]


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(
    request: Request,
    x_brand: Annotated[str, Header(description="The brand that an operator acts for.")] = "",
) -> Caller:
    caller: Caller = request.state.caller
    return caller


Server = Annotated[Service, Depends(_service)]
Who = Annotated[Caller, Depends(_caller)]
Name = Annotated[str, Path(description="The crawler.")]


async def _backends(service: Server) -> Backends:
    return service.backends


Stores = Annotated[Backends, Depends(_backends)]


def _crawler(backends: Stores, caller: Who, name: Name) -> Crawler:
    if crawler := backends.records.crawlers.find(caller.brand, name):
        return crawler
    raise Refused(404, f"no crawler is named {name!r:.80}")


Own = Annotated[Crawler, Depends(_crawler)]


async def _heavy(service: Server, caller: Who) -> AsyncIterator[None]:
    async with service.heavy.taken_by(caller.brand):
        yield


async def _download(service: Server, caller: Who) -> AsyncIterator[None]:
    async with service.downloads.taken_by(caller.brand):
        yield


HEAVY = Depends(_heavy, scope="function")
DOWNLOAD = Depends(_download)  # Held until the last byte is sent.
_BEARER = HTTPBearer(auto_error=False, scheme_name="bearer", description="A brand's API token.")


def router(tag: str, prefix: str = "/v1/crawlers/{name}") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=_Guarded,
        dependencies=[Depends(_BEARER), Depends(_caller)],
        responses={
            "4XX": {"model": Failure, "description": "The request was refused."},
            503: {"model": Failure, "description": "A store is down."},
        },
    )
