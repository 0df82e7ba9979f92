"""Decodes a large, perhaps gzipped file piece by piece, so that it is never in memory twice."""

import codecs
import zlib
from collections.abc import Iterator
from itertools import chain

from w3lib.encoding import html_body_declared_encoding, read_bom

_PIECE_BYTES = 256 * 1024
_GZIP_CHUNK_BYTES = 1024  # This much gzip data inflates to a megabyte at most.
_MOST_LAYERS = 3


class TextStream:
    """Yields a file's text once. Bytes that are invalid in UTF-8 become surrogate escapes."""

    def __init__(self, body: bytes, most_bytes: int) -> None:
        self._body, self._most_bytes = body, most_bytes
        self.problem: str | None = None

    def __iter__(self) -> Iterator[str]:
        pieces = self._limited(_slices(self._body, _PIECE_BYTES))
        head = next(pieces)
        for _ in range(_MOST_LAYERS):
            if head.startswith(b"\x1f\x8b"):
                pieces = self._limited(self._gunzipped(chain([head], pieces)))
                head = next(pieces)
        charset = _charset_of(head)
        errors = "surrogateescape" if charset == "utf-8" else "replace"
        decoder = codecs.getincrementaldecoder(charset)(errors)
        try:
            for piece in chain([head], pieces):
                yield decoder.decode(piece).replace("\ufeff", "")
        except UnicodeError:  # ISO-2022-JP can give up despite "replace".
            self.problem = f"it is not valid {charset}"

    def _limited(self, parts: Iterator[bytes]) -> Iterator[bytes]:
        piece, room = bytearray(), self._most_bytes
        for part in parts:
            piece += part[:room]
            if (room := room - len(part)) < 0:
                self.problem = f"it is larger than {self._most_bytes:,} bytes"
                break
            if len(piece) >= _PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
        yield bytes(piece)

    def _gunzipped(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        member = zlib.decompressobj(31)
        for data in (chunk for piece in pieces for chunk in _slices(piece, _GZIP_CHUNK_BYTES)):
            while data:
                if member.eof:
                    if not data.startswith(b"\x1f"):
                        return  # Only padding or junk follows the last member.
                    member = zlib.decompressobj(31)
                before = member.copy()
                try:
                    yield member.decompress(data)
                except zlib.error:
                    self.problem = "its gzip data is damaged"
                    yield from _inflate_until_error(before, data)
                    return
                data = member.unused_data
        if not member.eof:
            self.problem = self.problem or "its gzip data is cut short"


def _charset_of(head: bytes) -> str:
    """Return the declared charset, and guess none: a URL's bytes must go back as they came."""
    if b"\0\0" in (head[1:4:2], head[0:4:2]):
        return "utf-16-le" if head[0] else "utf-16-be"
    # The space keeps w3lib from a panic on a piece that ends in "<meta".
    return read_bom(head)[0] or html_body_declared_encoding(head + b" ") or "utf-8"


def _inflate_until_error(member: "zlib._Decompress", data: bytes) -> Iterator[bytes]:
    try:
        yield from map(member.decompress, _slices(data, 1))
    except zlib.error:
        return


def _slices(data: bytes, size: int) -> Iterator[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))
