import gzip
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.net.http.content_encoding import Undecodable, decoding, layers_of, zstd

PAGE = b"".join(b"<p>line %d</p>" % n for n in range(3000))
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda body: zlib.compress(body, wbits=-15),
    "br": lambda body: brotli.compress(body, quality=1),
    "zstd": zstd.compress,
    "gzip, x-gzip": lambda body: gzip.compress(gzip.compress(body)),
}


def decoded(body, content_encoding, limit, *, framed=True):
    pieces = (body[at : at + 1000] for at in range(0, len(body), 1000))
    return b"".join(decoding(pieces, layers_of(content_encoding), limit, framed=framed))


@pytest.mark.parametrize("name", PACKERS)
def test_a_whole_body_is_decoded_a_cut_one_fails_and_a_bomb_is_stopped(name):
    packed = PACKERS[name](PAGE)
    assert decoded(packed, name, len(PAGE)) == PAGE
    with pytest.raises(Undecodable):
        decoded(packed[: len(packed) // 2], name, len(PAGE))
    assert 100_000 < len(decoded(PACKERS[name](bytes(20_000_000)), name, 100_000)) < 1_000_000


@pytest.mark.parametrize(
    "body",
    [
        gzip.compress(PAGE)[:-8],
        gzip.compress(PAGE) + b"<!-- cached -->",
        gzip.compress(PAGE[:99]) + gzip.compress(PAGE[99:]),
        PAGE,
    ],
    ids=["no checksum", "junk after it", "two members", "not gzip"],
)
def test_sloppy_gzip_is_read(body):
    assert decoded(body, "gzip", len(PAGE)) == PAGE


@given(st.integers(3, len(gzip.compress(PAGE)) - 12))
def test_gzip_that_is_cut_anywhere_fails(length):
    with pytest.raises(Undecodable):
        decoded(gzip.compress(PAGE)[:length], "gzip", len(PAGE), framed=False)
