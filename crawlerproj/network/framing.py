"""Finds where a response starts and ends, as browsers do.

This stands in for aiohttp's parser, which refuses much that browsers show and cannot be told
otherwise. A connection on which anything was doubtful is not used again.
"""

import asyncio
import re
from enum import Enum, auto
from typing import Any

from aiohttp import StreamReader
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpVersion10, HttpVersion11, RawResponseMessage
from multidict import CIMultiDictProxy

from crawlerproj.network.heads import (
    LONGEST_HEAD,
    BadHead,
    Head,
    parsed_head,
    status_line_start,
)

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_CHUNK_LINE = re.compile(rb"[\r\n]*[ \t]*([0-9a-fA-F]{1,32})[ \t]*(?:;[^\n]*)?\r?\n")
_LONGEST_CHUNK_LINE = 16_384
_MOST_INTERIM_HEADS = 100
_BODILESS = frozenset({101, 204, 205, 304})
_BUFFER_BYTES = 128 * 1024


class Ending(Enum):
    MARKED = auto()  # Where the server said that it would.
    UNMARKED = auto()  # By hanging up, or with more bytes to follow.
    CUT = auto()


class Payload(StreamReader):
    """A body that is cut short ends like any other, so its reader must look at `ending`."""

    ending = Ending.CUT
    announced: int | None = None


class LenientProtocol(ResponseHandler):
    _answer: "_Answer | None" = None
    used = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # uvloop's TLS layer drops what it holds back when the server hangs up without
        # close_notify. With these limits it does not look for the hang-up while it holds any.
        if set_limits := getattr(transport, "set_read_buffer_limits", None):
            set_limits(high=1, low=0)

    def set_response_params(self, *, skip_payload: bool = False, **_: Any) -> None:
        self._skip_payload = skip_payload
        self._answer = _Answer(self, self._loop, bodiless=skip_payload)
        self._parser = self._answer  # type: ignore[assignment]
        self._drain_tail()

    def connection_lost(self, exc: BaseException | None) -> None:
        self.force_close()
        answer, self._answer = self._answer, None
        if answer:
            answer.hung_up(cleanly=exc is None)
        super().connection_lost(exc)


class _Answer:
    """The parser of one response."""

    def __init__(
        self, protocol: LenientProtocol, loop: asyncio.AbstractEventLoop, *, bodiless: bool
    ) -> None:
        self._protocol, self._loop, self._bodiless = protocol, loop, bodiless
        self._unparsed = bytearray()
        self._payload: Payload | None = None
        self._chunked = self._done = False
        self._interim_heads = 0
        self._left: int | None = None  # Of the body or the chunk. None: until the hang-up.

    def feed_data(self, data: bytes) -> tuple[list[Any], bool, bytes]:
        messages = []
        if not data:
            pass
        elif self._done:
            self._protocol.force_close()
            self._protocol.close()
        elif self._payload is not None:
            self._feed_body(self._payload, data)
        elif found := self._take_head(data):
            head, data = found
            messages.append(self._begin(head))
            self._feed_body(messages[0][1], data)
        return messages, False, b""

    def hung_up(self, *, cleanly: bool) -> None:
        self._unparsed.clear()
        self._end(Ending.UNMARKED if cleanly and self._left is None else Ending.CUT)

    def feed_eof(self) -> None:
        """`hung_up` has done it."""

    def pause_reading(self) -> None:
        """Nothing is held back here, so pausing the transport is enough."""

    def _take_head(self, data: bytes) -> tuple[Head, bytes] | None:
        """The final head and what follows it, once it is all there."""
        buffer = self._unparsed
        searched = max(0, len(buffer) - 2)
        buffer += data
        while (start := status_line_start(buffer)) is not None:
            end = _END_OF_HEAD.search(buffer, max(start, searched), LONGEST_HEAD)
            if end is None:
                if len(buffer) >= LONGEST_HEAD:
                    raise BadHead("the answer's headers were too long")
                break
            head = parsed_head(bytes(buffer[start : end.start()]))
            del buffer[: end.end()]
            searched = 0
            if head.status >= 200 or head.status == 101:
                rest = data[len(data) - len(buffer) :]
                buffer.clear()
                return head, rest
            self._interim_heads += 1
            if self._interim_heads > _MOST_INTERIM_HEADS:
                raise BadHead
        return None

    def _begin(self, head: Head) -> tuple[RawResponseMessage, Payload]:
        payload = self._payload = Payload(self._protocol, _BUFFER_BYTES, loop=self._loop)
        chunked = head.modern and "chunked" in head.words("Transfer-Encoding")
        length = None if chunked else head.content_length()
        if self._bodiless or head.status in _BODILESS:
            self._left = 0
            doubtful = chunked or bool(length) or head.status == 101  # A body may yet follow.
        else:
            self._chunked, self._left, payload.announced = chunked, 0 if chunked else length, length
            doubtful = "Content-Length" in head.headers if chunked else length is None
        wishes = head.words("Connection")
        closes = doubtful or "close" in wishes or not (head.modern or "keep-alive" in wishes)
        message = RawResponseMessage(
            HttpVersion11 if head.modern else HttpVersion10,
            head.status,
            "",
            CIMultiDictProxy(head.headers),
            tuple(head.raw_headers),
            should_close=closes,
            compression=None,
            upgrade=False,
            chunked=chunked,
        )
        return message, payload

    def _feed_body(self, payload: Payload, data: bytes) -> None:
        if self._left is None:
            payload.feed_data(data)
        elif self._chunked:
            self._feed_chunks(payload, data)
        else:
            payload.feed_data(data[: self._left])
            self._left -= len(data)
            if self._left <= 0:
                self._end(Ending.UNMARKED if self._left else Ending.MARKED)

    def _feed_chunks(self, payload: Payload, data: bytes) -> None:
        assert self._left is not None
        if self._unparsed:
            data = bytes(self._unparsed) + data
            self._unparsed.clear()
        parts, at, left, ending = [], 0, self._left, None
        while at < len(data):
            if left:
                parts.append(part := data[at : at + left])
                at, left = at + len(part), left - len(part)
            elif line := _CHUNK_LINE.match(data, at):
                at, left = line.end(), int(line[1], 16)
                if not left:
                    ending = Ending.MARKED
                    if data[at:] != b"\r\n":  # Trailers are not waited for.
                        self._protocol.force_close()
                    break
            else:
                if len(data) - at > _LONGEST_CHUNK_LINE or b"\n" in data[at:].lstrip(b"\r\n"):
                    ending = Ending.CUT
                else:
                    self._unparsed += data[at:]
                break
        self._left = left
        payload.feed_data(b"".join(parts))
        if ending:
            self._end(ending)

    def _end(self, ending: Ending) -> None:
        payload, self._payload, self._done = self._payload, None, True
        if ending is not Ending.MARKED:
            self._protocol.force_close()
        if payload is not None:
            payload.ending = ending
            payload.feed_eof()
