"""Reads a response's body within its limits."""

import asyncio
import contextlib
from dataclasses import dataclass

import aiohttp

from crawlerproj.extract.encodings import decoded
from crawlerproj.extract.media_types import HTML_TYPES, declared_type, is_refused
from crawlerproj.items import Ended
from crawlerproj.model.outcome import Reason, permanent, skipped

# Reading the body of an error or a redirect only serves to keep the connection.
_UNWANTED_BODY_BYTES = 65_536
_UNWANTED_BODY_S = 0.2


@dataclass(frozen=True, slots=True)
class Wanted:
    html_bytes: int
    other_bytes: int
    refuses_media: bool = False
    truncates: bool = False  # The start of a body that is too long will do.
    any_status: bool = False  # Otherwise only a 2xx has a body.


class BodyReader:
    async def read(
        self, reply: aiohttp.ClientResponse, wanted: Wanted, until_done: contextlib.ExitStack
    ) -> bytes:
        """`until_done` is closed when the caller no longer holds the body."""
        if not (200 <= reply.status < 300 or wanted.any_status):
            with contextlib.suppress(
                TimeoutError, aiohttp.ClientError, aiohttp.http.HttpProcessingError
            ):
                async with asyncio.timeout(_UNWANTED_BODY_S):
                    await _read_past(reply, _UNWANTED_BODY_BYTES)
            return b""
        declared = declared_type(reply.headers.get("Content-Type"))
        if wanted.refuses_media and is_refused(declared):
            raise Ended(skipped(Reason.CONTENT_TYPE, declared))
        limit = wanted.html_bytes if declared in HTML_TYPES else wanted.other_bytes
        if wanted.truncates:
            return await _read_decoded(reply, limit)
        announced = 0 if "Content-Encoding" in reply.headers else reply.content_length or 0
        if announced > limit or len(body := await _read_decoded(reply, limit)) > limit:
            raise Ended(permanent(Reason.TOO_LARGE, f"over {limit:,} bytes"))
        return body


async def _read_decoded(reply: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body, or something longer than `limit` if it is longer."""
    body = await _read_past(reply, limit)
    if encoding := ",".join(reply.headers.getall("Content-Encoding", ())):
        framed = "Content-Length" in reply.headers or "Transfer-Encoding" in reply.headers
        return decoded(body, encoding, limit, framed=framed)
    return body


async def _read_past(reply: aiohttp.ClientResponse, limit: int) -> bytes:
    chunks, size = [], 0
    while size <= limit and (chunk := await reply.content.readany()):
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)
