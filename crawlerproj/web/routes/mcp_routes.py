"""Serves MCP over streamable HTTP. It keeps no sessions, so any server can answer any call."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from crawlerproj.control.operations.searching import IMPATIENT_S
from crawlerproj.stores.backends import Backends
from crawlerproj.web.authentication import Stores, router
from crawlerproj.web.json_body import with_body

if TYPE_CHECKING:
    from mcp.server.mcpserver import Context, MCPServer

routes = router("assistants", prefix="/v1")


@routes.post("/mcp", include_in_schema=False)
async def mcp(request: Request, backends: Stores) -> Response:
    unread = [await (await with_body(request)).body()]
    server = await run_in_threadpool(_server_for, backends)
    from mcp.server.transport_security import TransportSecuritySettings

    # Every call needs a token, which a page that rebinds its host name to ours does not have.
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(json_response=True, stateless_http=True, transport_security=any_host)
    manager = server.session_manager
    sent: list[Message] = []

    async def receive() -> Message:
        return {"type": "http.request", "body": unread.pop()} if unread else await request.receive()

    async def send(message: Message) -> None:
        sent.append(message)

    # The answer is made here, while the call still counts toward its brand's limit.
    async with manager.run():
        await manager.handle_request(request.scope, receive, send)
    start, *pieces = sent
    response = Response(b"".join(piece.get("body", b"") for piece in pieces), start["status"])
    response.raw_headers = list(start["headers"])
    return response


@cache
def _server_for(backends: Backends) -> MCPServer:
    from crawlerproj.web.mcp_server import make_server  # The SDK takes a while to import.

    return make_server(backends, _brand_of, patience_s=IMPATIENT_S)


def _brand_of(context: Context) -> str:
    request = context.request_context.request
    assert request is not None
    return str(request.state.caller.brand)
