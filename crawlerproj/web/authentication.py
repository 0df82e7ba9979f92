"""Checks the caller of each request under /v1, before its route runs or its body is read."""

from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Depends, Header, Path, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.tokens import TokenKind
from crawlerproj.web.error_responses import Refused
from crawlerproj.web.json_body import with_body
from crawlerproj.web.response_models import Failure
from crawlerproj.web.service import Caller, Service


class _AuthenticatedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            service: Service = request.app.state.service
            request.state.caller = caller = await run_in_threadpool(self._admit, service, request)
            async with service.requests.taken_by(caller.account):
                response = await handle(
                    await with_body(request) if self._reads(request) else request
                )
            if request.method != "GET" and self.name != "mcp":  # Its tools only read.
                service.search_admission.forget()
            return response

        return guarded

    def _reads(self, request: Request) -> bool:
        headers, body = request.headers, self.body_field
        is_sent = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
        return body is not None and (is_sent or body.field_info.is_required())

    def _admit(self, service: Service, request: Request) -> Caller:
        caller = service.caller_of(request)
        if caller.token.kind is TokenKind.SEARCH:
            raise Refused(403, "this token can only search")
        service.count_call(caller)
        check_address(request)
        return caller


def check_address(request: Request) -> None:
    address = unquote_to_bytes(request.scope["raw_path"] + b"?" + request.scope["query_string"])
    if b"\0" in address or address.decode(errors="ignore").encode() != address:
        raise Refused(400, "the path and query must be UTF-8, without NUL")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(
    request: Request,
    x_brand: Annotated[str, Header(description="The brand that an operator acts for.")] = "",
) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentService = Annotated[Service, Depends(_service)]
CurrentCaller = Annotated[Caller, Depends(_caller)]
Name = Annotated[str, Path(description="The crawler.")]


async def _backends(service: CurrentService) -> Backends:
    return service.backends


Stores = Annotated[Backends, Depends(_backends)]


def _crawler(backends: Stores, caller: CurrentCaller, name: Name) -> Crawler:
    if crawler := backends.records.crawlers.find(caller.brand, name):
        return crawler
    raise Refused(404, f"no crawler is named {name!r:.80}")


OwnCrawler = Annotated[Crawler, Depends(_crawler)]


async def _heavy(service: CurrentService, caller: CurrentCaller) -> AsyncIterator[None]:
    async with service.heavy.taken_by(caller.brand):
        yield


async def _download(service: CurrentService, caller: CurrentCaller) -> AsyncIterator[None]:
    async with service.downloads.taken_by(caller.brand):
        yield


async def _trial(service: CurrentService, caller: CurrentCaller) -> AsyncIterator[None]:
    async with service.trials.taken_by(caller.brand):
        yield


TRIAL = Depends(_trial, scope="function")  # It waits for another server, which may hang.
HEAVY = Depends(_heavy, scope="function")
DOWNLOAD = Depends(_download)  # A download holds its slot until the last byte is sent.
_BEARER = HTTPBearer(auto_error=False, scheme_name="bearer", description="A brand's API token.")


def router(
    tag: str, prefix: str = "/v1/crawlers/{name}", route_class: type[APIRoute] = _AuthenticatedRoute
) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=route_class,
        dependencies=[Depends(_BEARER), Depends(_caller)],
        responses={
            "4XX": {"model": Failure, "description": "The request was refused."},
            503: {"model": Failure, "description": "A store is down."},
        },
    )
