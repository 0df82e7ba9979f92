"""Writes and reads WARC 1.1 response records, each in a gzip member of its own.

warcio can read these records, and the tests prove it. Its writer is not used, because it costs more
per page than all the rest of storing does.
"""

import random
from collections.abc import Iterable
from datetime import datetime
from http.client import responses

from isal import igzip_lib, isal_zlib

from crawlerproj.core.model.execution import iso

# The body is stored decoded, so its framing no longer applies; cookies may be credentials.
_LEFT_OUT = frozenset(
    {b"content-encoding", b"content-length", b"transfer-encoding", b"set-cookie", b"set-cookie2"}
)


def response_record(
    url: str,
    at: datetime,
    status: int,
    headers: Iterable[tuple[bytes, bytes]],
    body: bytes,
    hash: str,
) -> bytes:
    lines = [f"HTTP/1.1 {status} {responses.get(status, 'OK')}".encode()]
    lines += [
        name + b": " + value.replace(b"\r", b" ").replace(b"\n", b" ")
        for name, value in headers
        if name.lower() not in _LEFT_OUT
    ]
    head = b"\r\n".join([*lines, b"Content-Length: %d\r\n\r\n" % len(body)])
    envelope = (
        "WARC/1.1\r\n"
        "WARC-Type: response\r\n"
        f"WARC-Record-ID: <urn:uuid:{_random_uuid()}>\r\n"
        f"WARC-Date: {iso(at)}\r\n"
        f"WARC-Target-URI: {url}\r\n"
        f"WARC-Payload-Digest: {hash}\r\n"
        "Content-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(head) + len(body)}\r\n\r\n"
    )
    record = b"".join((envelope.encode(), head, body, b"\r\n\r\n"))
    return igzip_lib.compress(record, 2, igzip_lib.COMP_GZIP)


def body_of(record: bytes) -> bytes:
    """Return the HTTP body of a record. Raise ValueError if the record is damaged."""
    _envelope, _head, rest = _unpacked(record).split(b"\r\n\r\n", 2)
    return rest[:-4]


def is_capture_of(record: bytes, url: str, at: datetime) -> bool:
    """Tell whether the record was captured from this URL at this time.

    Equal bodies are stored once, so a page's record may be from another URL or time. Raise
    ValueError if the record is damaged.
    """
    envelope = _unpacked(record).partition(b"\r\n\r\n")[0].decode().split("\r\n")
    return f"WARC-Target-URI: {url}" in envelope and f"WARC-Date: {iso(at)}" in envelope


def _random_uuid() -> str:
    """Return a version 4 UUID, without the system call that the uuid module makes for each."""
    h = f"{random.getrandbits(128):032x}"
    return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-{'89ab'[int(h[16], 16) % 4]}{h[17:20]}-{h[20:]}"


def _unpacked(record: bytes) -> bytes:
    try:
        return isal_zlib.decompress(record, 31)
    except isal_zlib.error as error:  # type: ignore[misc]
        raise ValueError(str(error)) from error
