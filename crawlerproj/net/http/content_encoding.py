"""Undoes content and transfer codings piece by piece, so that no bomb fills the memory."""

import sys
import zlib
from collections.abc import Iterable, Iterator

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPTED = "gzip, deflate, br, zstd"
_GZIP = ("gzip", "x-gzip")
_KNOWN = frozenset({*_GZIP, "deflate", "br", "zstd"})
_GZIP_MAGIC = b"\x1f\x8b"
_FLUSHED = b"\x00\x00\xff\xff"
_MOST_LAYERS = 4
_MOST_MEMBERS = 1000
_PIECE_BYTES = 256 * 1024
_ZSTD_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}  # RFC 9659


class Undecodable(ValueError):
    """The body is cut short or damaged."""


def layers_of(content_encoding: str) -> list[str]:
    """Return the encodings, outermost first. Like browsers, ignore names such as "utf-8"."""
    names = (name.strip() for name in reversed(content_encoding.lower().split(",")))
    return [name for name in names if name in _KNOWN][:_MOST_LAYERS]


def marks_its_own_end(layers: list[str], start: bytes) -> bool:
    """Tell whether decoding would detect the truncation of a body that begins with `start`."""
    return bool(layers and start) and (layers[0] not in _GZIP or start.startswith(_GZIP_MAGIC))


def decoding(
    pieces: Iterable[bytes], layers: list[str], limit: int, *, framed: bool
) -> Iterator[bytes]:
    """Yield the decoded body, and stop after the piece that goes past `limit`.

    `framed` says that the server itself marked the body's end, and did not just hang up.
    """
    for depth, name in enumerate(layers):
        # An inner layer's input is bounded too, since it could consume any amount without any
        # output.
        source = _Source(_up_to(2 * limit + _PIECE_BYTES, pieces) if depth else pieces)
        pieces = _decoded(name, source, framed)
    try:
        yield from _up_to(limit, pieces)
    except (zlib.error, brotli.error, zstd.ZstdError) as error:
        raise Undecodable(str(error)) from None


def _up_to(limit: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        yield piece
        if (limit := limit - len(piece)) < 0:
            return


class _Source:
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self.ahead = b""

    def peek(self, size: int) -> bytes:
        while len(self.ahead) < size and (piece := next(self._pieces, b"")):
            self.ahead += piece
        return self.ahead[:size]

    def take(self) -> bytes:
        piece, self.ahead = self.ahead or next(self._pieces, b""), b""
        return piece


def _decoded(name: str, source: _Source, framed: bool) -> Iterator[bytes]:
    start = source.peek(2)
    if not start or (name in _GZIP and start != _GZIP_MAGIC):
        yield from iter(source.take, b"")
    elif name == "deflate":
        has_zlib_header = start[0] & 0x0F == 8 and int.from_bytes(start) % 31 == 0
        yield from _inflated(source, 15 if has_zlib_header else -15, framed)
    elif name == "br":
        yield from _decoded_brotli(source)
    else:
        for _ in range(_MOST_MEMBERS):
            yield from _decoded_zstd(source) if name == "zstd" else _inflated(source, 31, framed)
            start = source.peek(2)
            if not start or (name in _GZIP and start != _GZIP_MAGIC):
                return
        raise Undecodable("the compressed data has too many parts")


def _inflated(source: _Source, wbits: int, framed: bool) -> Iterator[bytes]:
    stream, last = zlib.decompressobj(wbits), b""
    while not stream.eof:
        if not (data := stream.unconsumed_tail):
            data = source.take()
            last = (last + data[-4:])[-4:]
        if output := stream.decompress(data, _PIECE_BYTES):
            yield output
        elif not data and not stream.eof:
            _require((framed and last == _FLUSHED) or _lacks_only_its_checksum(stream))
            return
    source.ahead = stream.unused_data


def _lacks_only_its_checksum(stream: "zlib._Decompress") -> bool:
    try:
        for _ in range(8):
            if stream.decompress(b"\xaa"):
                return False
    except zlib.error as error:
        return "check" in str(error)
    return False


def _decoded_brotli(source: _Source) -> Iterator[bytes]:
    stream, output = brotli.Decompressor(), b""
    while not stream.is_finished():
        data = b""
        if not output and stream.can_accept_more_data():
            _require(bool(data := source.take()))
        yield (output := stream.process(data, output_buffer_limit=_PIECE_BYTES))


def _decoded_zstd(source: _Source) -> Iterator[bytes]:
    frame = zstd.ZstdDecompressor(options=_ZSTD_WINDOW)
    while not frame.eof:
        data = b""
        if frame.needs_input:
            _require(bool(data := source.take()))
        yield frame.decompress(data, _PIECE_BYTES)
    source.ahead = frame.unused_data


def _require(complete: bool) -> None:
    if not complete:
        raise Undecodable("the compressed data is cut short")
