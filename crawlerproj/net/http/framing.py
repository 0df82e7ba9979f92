"""Finds where a response starts and ends, as browsers do.

HTTP libraries reject many responses that browsers show, and cannot be configured to accept them. A
connection whose framing was in any way doubtful is not reused.
"""

import re
from enum import Enum, auto

from crawlerproj.net.http.failures import BadResponse
from crawlerproj.net.http.heads import LONGEST_HEAD, Head, parsed_head, status_line_start

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_CHUNK_LINE = re.compile(rb"[\r\n]*[ \t]*([0-9a-fA-F]{1,32})[ \t]*(?:;[^\n]*)?\r?\n")
_LONGEST_CHUNK_LINE = 16_384
_MOST_INTERIM_HEADS = 100
_BODILESS = frozenset({101, 204, 205, 304})


class Ending(Enum):
    MARKED = auto()  # The body ended where the server said that it would.
    UNMARKED = auto()  # The server hung up to end the body, or sent more bytes than it announced.
    CUT = auto()


class Framing:
    """The parser of one response. It does no I/O."""

    def __init__(self, *, bodiless: bool = False) -> None:
        self.head: Head | None = None
        self.announced: int | None = None
        self.ending: Ending | None = None
        self.bodiless = bodiless
        self._unparsed = bytearray()
        self._chunked = self._closes = False
        self._interim_heads = 0
        # The bytes left in the body or the current chunk. None means that the body lasts until the
        # server hangs up.
        self._left: int | None = None

    @property
    def connection_is_reusable(self) -> bool:
        return self.ending is Ending.MARKED and not self._closes

    def feed(self, data: bytes) -> bytes:
        """Parse `data` and return the body bytes in it. Only a bad head raises BadAnswer."""
        if self.ending:
            self._closes = True
            return b""
        if self.head is None:
            if (found := self._take_head(data)) is None:
                return b""
            head, data = found
            self._begin(head)
        if self._left is None:
            return data
        if self._chunked:
            return self._unchunked(data, self._left)
        body = data[: self._left]
        self._left -= len(data)
        if self._left <= 0:
            self.ending = Ending.UNMARKED if self._left else Ending.MARKED
        return body

    def hung_up(self, *, cleanly: bool) -> None:
        self._unparsed.clear()
        self._closes = True
        if self.ending is None:
            self.ending = Ending.UNMARKED if cleanly and self._left is None else Ending.CUT

    def _take_head(self, data: bytes) -> tuple[Head, bytes] | None:
        """Return the final head and the bytes after it, or None while the head is incomplete."""
        buffer = self._unparsed
        searched = max(0, len(buffer) - 2)
        buffer += data
        while (start := status_line_start(buffer)) is not None:
            end = _END_OF_HEAD.search(buffer, max(start, searched), LONGEST_HEAD)
            if end is None:
                if len(buffer) >= LONGEST_HEAD:
                    raise BadResponse("the answer's headers were too long")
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
                raise BadResponse
        return None

    def _begin(self, head: Head) -> None:
        chunked = head.modern and "chunked" in head.words(b"Transfer-Encoding")
        length = None if chunked else head.content_length()
        self.bodiless |= head.status in _BODILESS
        if self.bodiless:
            self._left = 0
            doubtful = chunked or bool(length) or head.status == 101  # A body may yet follow.
        else:
            self._chunked, self._left, self.announced = chunked, 0 if chunked else length, length
            doubtful = b"Content-Length" in head.fields if chunked else length is None
        connection_options = head.words(b"Connection")
        self._closes = (
            doubtful
            or "close" in connection_options
            or not (head.modern or "keep-alive" in connection_options)
        )
        self.head = head

    def _unchunked(self, data: bytes, left: int) -> bytes:
        if self._unparsed:
            data = bytes(self._unparsed) + data
            self._unparsed.clear()
        parts, at = [], 0
        while at < len(data):
            if left:
                parts.append(part := data[at : at + left])
                at, left = at + len(part), left - len(part)
            elif line := _CHUNK_LINE.match(data, at):
                at, left = line.end(), int(line[1], 16)
                if not left:
                    self.ending = Ending.MARKED
                    self._closes |= data[at:] != b"\r\n"  # Trailers are not waited for.
                    break
            else:
                if len(data) - at > _LONGEST_CHUNK_LINE or b"\n" in data[at:].lstrip(b"\r\n"):
                    self.ending = Ending.CUT
                else:
                    self._unparsed += data[at:]
                break
        self._left = left
        return b"".join(parts)
