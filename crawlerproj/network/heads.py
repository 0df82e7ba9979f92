"""Reads a response's status line and headers as forgivingly as browsers do."""

import re
from dataclasses import dataclass

from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict

LONGEST_HEAD = 256 * 1024  # What browsers accept.
_MOST_HEADERS = 5000

_START = re.compile(rb"[\r\n]*.{0,4}?http", re.IGNORECASE | re.DOTALL)
_STATUS = re.compile(rb"(?:/(\d)\.?(\d)?)?\S*[ \t]+(\d{3})(?!\d)")
_INDENTED = re.compile(rb"\n[ \t]")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_FIELD = re.compile(rb"\n([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*(.*)")


class BadHead(HttpProcessingError):
    def __init__(self, why: str = "the answer was not valid HTTP") -> None:
        super().__init__(message=why)


@dataclass(slots=True)
class Head:
    status: int
    modern: bool  # HTTP/1.1, not 1.0.
    headers: CIMultiDict[str]
    raw_headers: list[tuple[bytes, bytes]]

    def words(self, name: str) -> list[str]:
        if name not in self.headers:
            return []
        return [word.strip() for word in ",".join(self.headers.getall(name)).lower().split(",")]

    def content_length(self) -> int | None:
        """None if there is no usable one, and the body then lasts until the server hangs up."""
        values = self.headers.getall("Content-Length", ())
        if len(values) == 1 and values[0].isdecimal() and len(values[0]) < 19:
            return int(values[0])
        words = {word.lstrip("0") or "0" for word in self.words("Content-Length") if word}
        if len(words) > 1:
            raise BadHead("the answer had conflicting Content-Length headers")
        word = words.pop() if words else ""
        return int(word) if word.isdecimal() and len(word) < 19 else None


def status_line_start(data: bytes | bytearray) -> int | None:
    """Where the status line goes on after "HTTP", or None if it is too early to tell."""
    if found := _START.match(data):
        return found.end()
    if len(data.lstrip(b"\r\n")) >= 8 or len(data) > 1024:
        raise BadHead
    return None


def parsed_head(block: bytes) -> Head:
    """`block` starts after "HTTP". A line that is no header is passed over."""
    status = _STATUS.match(block)
    if status is None or status[3] < b"100":
        raise BadHead
    if len(block) > _MOST_HEADERS and block.count(b"\n") > _MOST_HEADERS:
        raise BadHead("the answer's headers were too long")
    if _INDENTED.search(block):
        first, _, rest = block.partition(b"\n")
        block = first + b"\n" + _FOLD.sub(b" ", rest.lstrip(b" \t"))
    raw = [(name, value.rstrip(b" \t\r")) for name, value in _FIELD.findall(block)]
    headers = CIMultiDict([(name.decode(), value.decode("latin-1")) for name, value in raw])
    modern = (status[1] or b"1", status[2] or b"0") >= (b"1", b"1")
    return Head(int(status[3]), modern, headers, raw)
