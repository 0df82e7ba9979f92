"""Writes request heads, and parses response heads as leniently as browsers do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crawlerproj.net.http.failures import BadResponse

Fields = Mapping[bytes, Sequence[bytes]]  # Names are in title case, as Scrapy keeps them.

LONGEST_HEAD = 256 * 1024  # Browsers accept heads up to this size.
_MOST_HEADERS = 5000

_START = re.compile(rb"[\r\n]*.{0,4}?http", re.IGNORECASE | re.DOTALL)
_STATUS = re.compile(rb"(?:/(\d)\.?(\d)?)?\S*[ \t]+(\d{3})(?!\d)")
_INDENTED = re.compile(rb"\n[ \t]")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_FIELD = re.compile(rb"\n([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*(.*)")
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


def request_head(method: str, target: str, fields: Fields) -> bytes:
    """Return the request line and headers. Raise ValueError if any has a control character."""
    lines = [f"{method} {target.replace(' ', '%20')} HTTP/1.1".encode()]
    lines += [name + b": " + value for name, values in fields.items() for value in values]
    if _CONTROL.search(b"".join(lines)):
        raise ValueError("a header of the request has a control character")
    return b"\r\n".join(lines) + b"\r\n\r\n"


@dataclass(slots=True)
class Head:
    status: int
    modern: bool  # True for HTTP/1.1, False for HTTP/1.0.
    fields: dict[bytes, list[bytes]]

    def last(self, name: bytes) -> str | None:
        values = self.fields.get(name)
        return values[-1].decode("latin-1") if values else None

    def joined(self, name: bytes) -> str:
        return b",".join(self.fields.get(name, ())).decode("latin-1")

    def words(self, name: bytes) -> list[str]:
        if name not in self.fields:
            return []
        return [word.strip() for word in self.joined(name).lower().split(",")]

    def content_length(self) -> int | None:
        """Return the Content-Length, or None if the body lasts until the server hangs up."""
        values = self.fields.get(b"Content-Length", ())
        if len(values) == 1 and values[0].isdigit() and len(values[0]) < 19:
            return int(values[0])
        words = {word.lstrip("0") or "0" for word in self.words(b"Content-Length") if word}
        if len(words) > 1:
            raise BadResponse("the answer had conflicting Content-Length headers")
        word = words.pop() if words else ""
        return int(word) if word.isdecimal() and len(word) < 19 else None


def status_line_start(data: bytes | bytearray) -> int | None:
    """Return the offset just after the status line's "HTTP", or None if more bytes are needed."""
    if found := _START.match(data):
        return found.end()
    if len(data.lstrip(b"\r\n")) >= 8 or len(data) > 1024:
        raise BadResponse
    return None


def parsed_head(block: bytes) -> Head:
    """Parse a response head that starts just after "HTTP". Skip any line that is not a header."""
    status = _STATUS.match(block)
    if status is None or status[3] < b"100":
        raise BadResponse
    if len(block) > _MOST_HEADERS and block.count(b"\n") > _MOST_HEADERS:
        raise BadResponse("the answer's headers were too long")
    if _INDENTED.search(block):
        first, _, rest = block.partition(b"\n")
        block = first + b"\n" + _FOLD.sub(b" ", rest.lstrip(b" \t"))
    fields: dict[bytes, list[bytes]] = {}
    for name, value in _FIELD.findall(block):
        fields.setdefault(name.title(), []).append(value.rstrip(b" \t\r"))
    modern = (status[1] or b"1", status[2] or b"0") >= (b"1", b"1")
    return Head(int(status[3]), modern, fields)
