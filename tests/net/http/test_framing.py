"""What a browser shows is accepted, what is cut short fails, and large bodies wait on disk."""

import asyncio
import errno
import gzip
import io
import itertools
import math
import random
import tempfile
import threading
import zlib
from contextlib import ExitStack
from functools import partial
from unittest import mock

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.engine.body_reader import BodyLimits, BodyReader
from crawlerproj.net.http import pools, spooling
from crawlerproj.net.http.content_encoding import zstd
from crawlerproj.net.http.dialing import Endpoint, connect
from crawlerproj.net.http.framing import Ending, Framing
from tests.support.fetching import fetch, with_fetcher
from tests.support.site import Says, Site

PAGE = b"<html><title>Whole</title>" + b"".join(b"<p>line %d" % n for n in range(300))
PACKED = gzip.compress(PAGE)
NOISE = random.Random(0).randbytes(1_500_000)
OK = b"HTTP/1.1 200 OK\r\n"
GZIP, CHUNKED = b"Content-Encoding: gzip", b"Transfer-Encoding: chunked"
HTML = b"Content-Type: text/html"


def length(size):
    return b"Content-Length: %d" % size


LENGTH = length(len(PAGE))
CHUNK = b"%x\r\n%s\r\n" % (len(PAGE), PAGE)


def answer(*lines, body=PAGE, first=OK):
    return first + b"".join(line + b"\r\n" for line in lines) + b"\r\n" + body


def flushed(body):
    stream = zlib.compressobj(wbits=31)
    return stream.compress(body) + stream.flush(zlib.Z_SYNC_FLUSH)


def chunked(codings, body, *lines):
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    return answer(b"Transfer-Encoding: " + codings, *lines, body=chunks)


ACCEPTED = {
    "gzip for the transfer": chunked(b"gzip, chunked", PACKED),
    "codings on two lines": chunked(b"Deflate", zlib.compress(PAGE), CHUNKED),
    "transfer over content": chunked(b"deflate, chunked", zlib.compress(PACKED), GZIP),
    "one gzip named twice": chunked(b"gzip, chunked", PACKED, GZIP),
    "identity": chunked(b"identity, chunked", PAGE),
    "gzip up to the hang-up": answer(b"Transfer-Encoding: gzip", body=PACKED),
    "space in a name": answer(b"X Powered By: me", LENGTH),
    "space before the colon": answer(LENGTH.replace(b":", b" :"), body=PAGE + b"more"),
    "no colon": answer(b"just words", b": nameless", LENGTH),
    "repeated length": answer(LENGTH, LENGTH + b", 0%d" % len(PAGE)),
    "length in words": answer(b"Content-Length: unknown"),
    "negative length": answer(length(-1)),
    "length and chunks": answer(length(5), length(6), CHUNKED, body=CHUNK + b"0\r\n\r\n"),
    "bytes after the body": answer(LENGTH, body=PAGE + b"\r\n<!-- 0.2 s -->"),
    "gzip under a long length": answer(GZIP, LENGTH, body=PACKED),
    "br under a long length": answer(b"Content-Encoding: br", LENGTH, body=brotli.compress(PAGE)),
    "bare LF": b"HTTP/1.1 200 OK\n" + LENGTH + b"\n\n" + PAGE,
    "folded": answer(b"Content-Encoding:", b"\tgzip", body=PACKED),
    "control bytes": answer(b"X-Odd: a\x01\x7f\x00\rb", b"X-\xff: 1", LENGTH),
    "no reason": answer(LENGTH, first=b"HTTP/1.1 200\r\n"),
    "lower case": answer(LENGTH, first=b"http/1.1  200 ok\r\n"),
    "HTTP/2 in name": answer(LENGTH, first=b"HTTP/2 200\r\n"),
    "blank lines first": b"\r\n\r\n\r\n" + answer(LENGTH),
    "1xx first": b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n"
    + answer(LENGTH),
    "repeats": answer(*[CHUNKED, HTML, b'ETag: "a"'] * 2, body=CHUNK + b"0\r\n\r\n"),
    "the last type counts": answer(b"Content-Type: image/png", HTML),
    "many headers": answer(*[b"Set-Cookie: a=b"] * 1000, LENGTH),
    "sloppy chunks": answer(CHUNKED, body=b"0%X  ;a=b\n%s\n0 \r\nA: b\r\n" % (len(PAGE), PAGE)),
    "encoded as utf-8": answer(b"Content-Encoding: utf-8", LENGTH),
    "encoded as none": answer(b"Content-Encoding: none", b"Transfer-Encoding: identity"),
}
REFUSED = {
    "conflicting lengths": (answer(LENGTH, length(5)), "conflicting Content-Length"),
    "short body": (answer(LENGTH, body=PAGE[:-1]), "cut short"),
    "short body that is not gzip": (answer(GZIP, LENGTH, body=PAGE[:-1]), "cut short"),
    "short body in utf-8": (answer(b"Content-Encoding: utf-8", LENGTH, body=b"<p>"), "cut short"),
    "no body": (answer(GZIP, LENGTH, body=b""), "cut short"),
    "no last chunk": (answer(CHUNKED, body=CHUNK), "cut short"),
    "no chunks at all": (answer(CHUNKED, body=PAGE + b"\n"), "cut short"),
    "gzip under a short length": (answer(GZIP, length(len(PACKED) // 2), body=PACKED), "cut short"),
    "half a gzip": (answer(GZIP, LENGTH, body=PACKED[:300]), "cut short"),
    "gzip that stops at a flush": (answer(GZIP, LENGTH, body=flushed(PAGE[:999])), "cut short"),
    "half a head": (OK + b"Content-Ty", "hung up"),
    "endless head": (OK + b"A: " + b"b" * 300_000, "too long"),
    "endless 1xx": (b"HTTP/1.1 100 Go\r\n\r\n" * 200 + answer(), "not valid HTTP"),
    "no status": (answer(first=b"HTTP/1.1 OK\r\n"), "not valid HTTP"),
    "no head": (PAGE, "not valid HTTP"),
}


@pytest.fixture(scope="module")
def url_of():
    site = Site({})

    def url_of(pieces):
        path = f"/{len(site.routes)}"
        site.routes[path] = lambda _: Says(raw=pieces)
        return site.origin + path

    yield url_of
    site.stop()


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_a_browser_shows_is_accepted(url_of, name):
    assert fetch(url_of([ACCEPTED[name]])).body == PAGE


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_cut_short_or_ambiguous_fails(url_of, name):
    sent, detail = REFUSED[name]
    verdict = fetch(url_of([sent]))
    assert (verdict.reason, verdict.error) == ("connection", "transient")
    assert detail in verdict.detail


def parsed(pieces):
    framing = Framing()
    body = b"".join(map(framing.feed, pieces))
    framing.hung_up(cleanly=True)
    return framing.head, body, framing.ending is Ending.CUT


@given(st.sampled_from(sorted(ACCEPTED)), st.integers(1, 200))
def test_it_does_not_matter_where_the_packets_end(name, size):
    sent = ACCEPTED[name]
    assert parsed(sent[at : at + size] for at in range(0, len(sent), size)) == parsed([sent])


def test_location_keeps_its_raw_bytes(url_of):
    sent = answer(b"Location: /caf\xe9/\xc3\xa0\xa0 ", b"bad line", first=b"HTTP/1.1 302\r\n")
    assert fetch(url_of([sent])).headers == {b"Location": [b"/caf\xe9/\xc3\xa0\xa0"]}


def test_silence_ends_a_compressed_body_only_if_it_is_complete(url_of):
    silent, go_on = threading.Event(), threading.Event()

    def pausing_after(size):
        yield answer(GZIP, LENGTH, body=PACKED[:size])
        silent.set()
        go_on.wait(30)
        yield PACKED[size:]

    async def scenario(fetcher):
        incomplete = asyncio.create_task(fetcher.fetch(url_of(pausing_after(300))))
        await asyncio.to_thread(silent.wait, 30)
        # Each of these ends by silence, so the incomplete body meets a silence twice as long.
        for _ in range(2):
            assert (await fetcher.fetch(url_of(pausing_after(len(PACKED))))).body == PAGE
        go_on.set()
        assert (await incomplete).body == PAGE

    with_fetcher(scenario)


@pytest.mark.parametrize(
    ("sent", "connections"),
    [
        (answer(LENGTH), 1),
        (answer(CHUNKED, body=CHUNK + b"0\r\n\r\n"), 1),
        (answer(body=b"", first=b"HTTP/1.1 304 Same\r\n"), 1),
        (answer(LENGTH, first=b"HTTP/1.1 404 No\r\n"), 1),
        (answer(LENGTH, b"Connection: close"), 2),
        (answer(LENGTH, first=b"HTTP/1.0 200 OK\r\n"), 2),
        (answer(LENGTH, body=PAGE + answer(length(4), body=b"evil")), 2),
        (answer(LENGTH, CHUNKED, body=CHUNK + b"0\r\n\r\n"), 2),
        (answer(LENGTH, first=b"HTTP/1.1 204 None\r\n"), 2),
        (answer(LENGTH, body=b"", first=b"HTTP/1.1 304 Same\r\n"), 2),
    ],
    ids=range(10),
)
def test_only_a_connection_without_doubts_is_used_again(sent, connections):
    writers = []

    async def keep_answering(reader, writer):
        writers.append(writer)
        while await reader.read(65536):
            writer.write(sent)

    async def scenario(fetcher):
        async with await asyncio.start_server(keep_answering, "127.0.0.1") as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
            results = [await fetcher.fetch(url), await fetcher.fetch(url)]
            for writer in writers:
                writer.close()
            return results

    first, second = with_fetcher(scenario)
    assert first == second and first.body == (PAGE if first.status == 200 else b"")
    assert len(writers) == connections


@pytest.mark.parametrize(
    ("lines", "start"),
    [
        ([HTML], NOISE[:2000]),
        ([b"Content-Type: application/octet-stream"], NOISE[:2000]),
        ([HTML, length(10**10)], NOISE[:2000]),
        ([HTML, GZIP], flushed(NOISE[:400_000])),
    ],
    ids=["html", "octet-stream", "announced", "gzip"],
)
def test_binary_data_is_dropped_on_its_first_bytes(url_of, lines, start):
    over = threading.Event()

    def film():
        yield answer(*lines, body=start)
        over.wait(30)

    verdict = fetch(url_of(film()))
    over.set()
    assert (verdict.outcome, verdict.reason) == ("skipped", "content_type")


@pytest.mark.parametrize("magic", [b"%PDF-1.7", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"])
def test_a_document_under_a_wrong_label_is_downloaded(url_of, magic):
    assert fetch(url_of([answer(HTML, body=magic + NOISE)])).body == magic + NOISE


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        (b"gzip", gzip.compress),
        (b"br", lambda body: brotli.compress(body, quality=2)),
        (b"zstd", zstd.compress),
    ],
)
def test_a_large_compressed_body_is_whole_or_too_large(url_of, name, pack):
    for body in (PAGE * 700, PAGE + NOISE + PAGE * 300):
        url = url_of([answer(b"Content-Encoding: " + name, body=pack(body))])
        assert fetch(url, wanted=BodyLimits(0, len(body))).body == body
        assert fetch(url, wanted=BodyLimits(0, len(body) - 1)).reason == "too_large"
        start = fetch(url, wanted=BodyLimits(0, 500_000, truncates=True)).body
        assert len(start) >= 500_000 and body.startswith(start)


def test_endless_and_announced_excess_is_too_large(url_of):
    endless = itertools.chain([answer(HTML)], itertools.repeat(PAGE * 50))
    for pieces in (endless, [answer(length(10**10), body=b"")]):
        assert fetch(url_of(pieces)).reason == "too_large"


async def fetch_until_it_waits(fetcher, url, congested):
    """Return the task once its body waits for memory, which shows as polling of `congested`."""
    congested.reset_mock()
    task = asyncio.create_task(fetcher.fetch(url))
    while congested.call_count < 5:
        assert not task.done()
        await asyncio.wait([task], timeout=0.01)
    return task


def test_large_bodies_take_turns_and_a_holder_may_fetch_another(url_of, monkeypatch):
    monkeypatch.setattr(spooling, "_BUDGET_BYTES", 2_000_000)
    monkeypatch.setattr(spooling, "_PATIENCE_TICKS", math.inf)
    large, small = url_of([answer(body=PAGE * 500)]), url_of([answer()])

    async def scenario(fetcher):
        congested = mock.Mock(return_value=False)
        fetcher.bodies = BodyReader(congested)
        with ExitStack() as held:
            await fetcher.fetch(large, held=held)
            second = await fetch_until_it_waits(fetcher, large, congested)
            assert (await fetcher.fetch(small)).body == PAGE and not second.done()
            monkeypatch.setattr(spooling, "_PATIENCE_TICKS", 1)
            assert (await second).body == PAGE * 500

    with_fetcher(scenario)


def test_large_bodies_stay_on_disk_while_storing_is_behind(url_of):
    large, small = url_of([answer(body=PAGE * 500)]), url_of([answer()])

    async def scenario(fetcher):
        congested = mock.Mock(return_value=True)
        fetcher.bodies = BodyReader(congested)
        waiting = await fetch_until_it_waits(fetcher, large, congested)
        assert (await fetcher.fetch(small)).body == PAGE and not waiting.done()
        congested.return_value = False
        assert (await waiting).body == PAGE * 500

    with_fetcher(scenario)


def test_a_body_that_the_temporary_disk_refuses_waits_in_memory(url_of, monkeypatch, caplog):
    class Filling(io.BufferedRandom):
        def writelines(self, pieces):
            super().writelines(pieces)
            if self.tell() > 1_200_000:
                raise OSError(errno.ENOSPC, "No space left on device")

    make, body = tempfile.TemporaryFile, PAGE + random.Random(0).randbytes(3_000_000)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Filling(make(buffering=0)))
    monkeypatch.setattr(spooling.Spool, "_has_warned", False)
    assert fetch(url_of([answer(body=body)])).body == body
    assert "(TMPDIR) takes no more: no space left" in caplog.text

    monkeypatch.setattr(spooling.Spool, "_instead_of_on_disk", 255_000_000)
    verdict = fetch(url_of([answer(body=body)]))
    assert verdict.error == "transient"
    assert "TMPDIR" in verdict.detail and "no space left" in verdict.detail


def test_a_request_names_its_host_and_length_and_carries_no_second_line(serve):
    site = serve({"/a%20b?c": "Hello"})

    async def post(fetcher):
        send = partial(fetcher.pools.request, "POST", private_allowed=True, verify_tls=True)
        with pytest.raises(ValueError, match="control character"):
            await send(site.url, {b"X-A": [b"1\r\nX-B: 2"]}, b"")
        (await send(site.url + "a%20b?c", {b"Accept": [b"text/plain"]}, b"caf\xc3\xa9")).release()

    with_fetcher(post)
    (asked,) = site.log
    assert (asked.method, asked.path, asked.body) == ("POST", "/a%20b?c", b"caf\xc3\xa9")
    assert (asked.headers["host"], asked.headers["accept"]) == (site.origin[7:], "text/plain")


def test_an_answer_that_comes_before_the_request_counts():
    def refuse(_, writer):
        writer.write(answer(b"Retry-After: 9", length(0), body=b"", first=b"HTTP/1.1 503 No\r\n"))
        writer.close()

    async def ask_late(_):
        async with await asyncio.start_server(refuse, "127.0.0.1") as server:
            to = Endpoint("127.0.0.1", server.sockets[0].getsockname()[1], secure=False)
            connection = await connect(to, None, None, private_allowed=True)
            while not connection.closed:
                await connection.wait_for_data()
            with await connection.send(b"GET / HTTP/1.1\r\n\r\n", kept.append) as reply:
                return reply.status, reply.head.last(b"Retry-After"), await reply.read()

    kept = []
    assert with_fetcher(ask_late) == (503, "9", b"") and not kept


def test_an_idle_connection_is_closed(serve, monkeypatch):
    monkeypatch.setattr(pools, "_SWEEP_EVERY_S", 0.01)
    monkeypatch.setattr(pools, "_IDLE_S", 0.02)
    site = serve({"/": "Hello"})

    async def idle(fetcher):
        await fetcher.fetch(site.url)
        (((connection, _),),) = fetcher.pools._idle.values()
        await asyncio.wait_for(connection.wait_for_data(), 5)
        assert connection.closed
        return dict(fetcher.pools._idle), (await fetcher.fetch(site.url)).body

    assert with_fetcher(idle) == ({}, b"Hello")


@pytest.mark.parametrize(
    ("origin", "authority"),
    [
        ("http://a.test", "a.test:80"),
        ("https://[::1]", "[::1]:443"),
        ("http://[::1]:81", "[::1]:81"),
    ],
)
def test_an_origin_has_its_schemes_port(origin, authority):
    assert Endpoint.of(origin).authority == authority


def test_transfer_codings_keep_the_limits_and_are_always_undone(serve):
    raws = {
        "/bomb": chunked(b"gzip, chunked", gzip.compress(bytes(11_000_000)), HTML),
        "/cut": chunked(b"gzip, chunked", PACKED[:100]),
        "/lzw": chunked(b"compress, chunked", PAGE),
        "/both": chunked(b"gzip, chunked", gzip.compress(PACKED), GZIP),
    }
    url = serve({path: Says(raw=[raw]) for path, raw in raws.items()}).url
    assert fetch(url + "bomb").reason == "too_large"
    assert "cut short" in fetch(url + "cut").detail
    assert "transfer coding compress" in fetch(url + "lzw").detail
    assert fetch(url + "both", wanted=BodyLimits(10_000, 10_000, decodes=False)).body == PACKED
