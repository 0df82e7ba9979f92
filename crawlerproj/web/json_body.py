"""Reads a request's body within the limits, before any model sees it."""

import asyncio
from typing import Any

from fastapi import Request
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import Message

from crawlerproj.web import limits
from crawlerproj.web.error_responses import Refused


async def with_body(request: Request) -> Request:
    """Return the request with its body read and checked.

    The body is bounded in size, and is parsed as JSON whatever its Content-Type says.
    """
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
    check_values(document)


def check_values(document: dict[str, Any]) -> None:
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
