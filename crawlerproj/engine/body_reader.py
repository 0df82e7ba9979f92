"""Reads a response's body within its limits."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from crawlerproj.core.extract.media_types import (
    HTML_TYPES,
    SNIFFED_BYTES,
    declared_type,
    image_type,
    is_image,
    is_refused,
    starts_like_media,
)
from crawlerproj.core.model.outcome import Reason, permanent, skipped
from crawlerproj.net.http.connection import Reply
from crawlerproj.net.http.content_encoding import (
    Undecodable,
    decoding,
    layers_of,
    marks_its_own_end,
)
from crawlerproj.net.http.failures import CUT_SHORT, BadResponse
from crawlerproj.net.http.framing import Ending
from crawlerproj.net.http.heads import Head
from crawlerproj.net.http.spooling import SMALL_BYTES, MemoryBudget, Spool
from crawlerproj.worker.scrapy_requests import TaskEnded

# Reading the body of an error or a redirect only serves to keep the connection.
_UNWANTED_BODY_BYTES = 65_536
_UNWANTED_BODY_S = 0.2
_FIRST_SILENCE_S = 0.5
_DECODED_IN_ONE_TURN_BYTES = 2_000_000  # After that much, the event loop serves other work.
_COMPRESSED_SNIFF_BYTES = 256 * 1024  # More than a block of zstd, which decodes only whole.


@dataclass(frozen=True, slots=True)
class BodyLimits:
    html_bytes: int
    other_bytes: int
    refuses_media: bool = False
    images: bool = False  # If so, images do not count as media.
    truncates: bool = False  # The start of a body that is too long will do.
    any_status: bool = False  # Otherwise only a 2xx has a body.
    decodes: bool = True


class BodyReader:
    def __init__(self, congested: Callable[[], bool] = lambda: False) -> None:
        """While `congested` returns true, large bodies stay on disk."""
        self._budget = MemoryBudget(congested)
        self._large_decoder = asyncio.Lock()
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def read(
        self,
        reply: Reply,
        limits: BodyLimits,
        until_done: contextlib.ExitStack,
        before_waiting: Callable[[int], object] = lambda _: None,
        brand: str = "",
    ) -> bytes:
        """Return the decoded body. The caller closes `until_done` when it no longer holds it.

        `before_waiting` is called when a large body is complete, and any further delay is ours.
        """
        if not (200 <= reply.status < 300 or limits.any_status):
            await _discard(reply)
            return b""
        declared = declared_type(reply.head.last(b"Content-Type"))
        if (
            limits.refuses_media
            and is_refused(declared)
            and not (limits.images and is_image(declared))
        ):
            raise TaskEnded(skipped(Reason.CONTENT_TYPE, declared))
        if reply.framing.bodiless:
            return b""
        layers = _layers(reply.head, content_too=limits.decodes)
        download = _Download(reply, layers, declared, limits, self._large_decoder)
        try:
            body = await download.finished()
            if body.size > download.limit and not limits.truncates:
                raise _too_large(download.limit)
            if body.size > SMALL_BYTES:
                reply.release()
                before_waiting(body.size)
                # With one body of each brand in the line for memory, the brands take turns.
                async with self._lines.setdefault(brand, asyncio.Lock()):
                    await self._budget.admit(body.size, until_done)
            return body.whole()
        finally:
            download.close()


class _Download:
    """A body is decoded only once it is here: each open decoder may hold a window of 16 MB."""

    def __init__(
        self,
        reply: Reply,
        layers: list[str],
        declared: str | None,
        limits: BodyLimits,
        large_decoder: asyncio.Lock,
    ) -> None:
        self._reply, self._layers, self._declared = reply, layers, declared
        self._limits, self._large_decoder = limits, large_decoder
        self.limit = limits.html_bytes if declared in HTML_TYPES else limits.other_bytes
        self._sent, self._decoded = Spool(), Spool()
        self._start = b""
        self._silence_s = _FIRST_SILENCE_S

    async def finished(self) -> Spool:
        """Return the whole body, or a start of it that is longer than the limit."""
        reply, framing, sent, limits = self._reply, self._reply.framing, self._sent, self._limits
        if not (self._layers or limits.truncates) and (framing.announced or 0) > self.limit:
            if limits.refuses_media:  # A film is skipped, however long it is.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_FIRST_SILENCE_S):
                        await self._receive()
                self._refuse_media()
            raise _too_large(self.limit)
        sniff_at = _COMPRESSED_SNIFF_BYTES if self._layers else SNIFFED_BYTES
        unsniffed = limits.refuses_media
        while sent.size <= self.limit and not reply.exhausted:
            if not await self._receive():
                with contextlib.suppress(Undecodable):
                    return await self._decode(framed=False)
                self._decoded.close()
            if unsniffed and sent.size >= sniff_at and not reply.exhausted:
                unsniffed = False
                self._refuse_media()
        if sent.size > self.limit:
            if not limits.truncates:
                raise _too_large(self.limit)
        elif framing.ending is Ending.CUT and not self._may_end_early():
            raise BadResponse(CUT_SHORT)
        return await self._decode(framed=framing.ending is Ending.MARKED) if self._layers else sent

    def close(self) -> None:
        self._sent.close()
        self._decoded.close()

    def _may_end_early(self) -> bool:
        """Tell whether the announced length may be that of the body before compression."""
        return bool(self._reply.framing.announced) and marks_its_own_end(self._layers, self._start)

    async def _receive(self) -> bool:
        """Read one piece. Return False if the server falls silent in what may be a whole body."""
        reply = self._reply
        if not reply.framing.ending and self._may_end_early():
            try:
                async with asyncio.timeout(self._silence_s):
                    piece = await reply.read()
            except TimeoutError:
                self._silence_s *= 2
                return False
        else:
            piece = await reply.read()
        if len(self._start) < 2:
            self._start += piece[:2]
        self._sent.add(piece)
        return True

    def _refuse_media(self) -> None:
        start = b""
        with contextlib.suppress(Undecodable):
            for piece in decoding(self._sent.pieces(), self._layers, SNIFFED_BYTES, framed=False):
                start += piece[: SNIFFED_BYTES - len(start)]
        if self._layers and not any(start):
            return  # Compressed zeros are a bomb, and `too_large` says so.
        if starts_like_media(self._declared, start) and not (
            self._limits.images and image_type(start)
        ):
            raise TaskEnded(
                skipped(Reason.CONTENT_TYPE, "neither text nor a known kind of document")
            )

    async def _decode(self, *, framed: bool) -> Spool:
        if self._sent.size <= SMALL_BYTES:
            # Half of that leaves room for the piece that goes past the limit.
            limit = min(self.limit, SMALL_BYTES // 2)
            await self._decode_past(limit, framed)
            if self._decoded.size <= limit or limit == self.limit:
                return self._decoded
            self._decoded.close()
        async with self._large_decoder:
            await asyncio.sleep(0)  # Other work gets a turn between two large bodies.
            await self._decode_past(self.limit, framed)
        return self._decoded

    async def _decode_past(self, limit: int, framed: bool) -> None:
        pause_at = _DECODED_IN_ONE_TURN_BYTES
        for piece in decoding(self._sent.pieces(), self._layers, limit, framed=framed):
            self._decoded.add(piece)
            if self._decoded.size >= pause_at:
                pause_at += _DECODED_IN_ONE_TURN_BYTES
                await asyncio.sleep(0)


def _layers(head: Head, *, content_too: bool) -> list[str]:
    """Return the codings to undo, outermost first. Transfer codings lie over content codings."""
    transfer = head.words(b"Transfer-Encoding")
    if "compress" in transfer or "x-compress" in transfer:
        raise TaskEnded(permanent(Reason.CONNECTION, "the transfer coding compress is not read"))
    codings = (head.words(b"Content-Encoding") if content_too else []) + transfer
    return layers_of(",".join(codings)) if codings else []


def _too_large(limit: int) -> TaskEnded:
    return TaskEnded(permanent(Reason.TOO_LARGE, f"over {limit:,} bytes"))


async def _discard(reply: Reply) -> None:
    if reply.framing.ending:
        return
    size = 0
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_UNWANTED_BODY_S):
            while size <= _UNWANTED_BODY_BYTES and (piece := await reply.read()):
                size += len(piece)
