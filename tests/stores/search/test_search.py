"""The embedded search index, and what can be said of a search server without running one."""

import base64
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.stores.search import embedded_layout, open_index
from crawlerproj.stores.search.parts import LAYOUT
from crawlerproj.stores.search.questions import read_question
from crawlerproj.stores.search.snippets import Wanted, snippet
from crawlerproj.stores.search.words import spaced, tokens
from tests.support.search_cases import Log, SearchCases, page

CRAWLER = "0123456789ab"
WRITER = """
import os, pathlib, sys
from crawlerproj.stores.search import IndexedPage, open_index

class Fatal(IndexedPage):
    text = property(lambda _: os.kill(os.getpid(), 9), lambda *_: None)

def pages_after(position):
    for seq in range(position + 1, 13, 2):
        second = Fatal if seq == int(sys.argv[3]) else IndexedPage
        yield [IndexedPage(f"/{seq}", seq, text="otter"), second(f"/{seq}b", seq + 1, text="otter")]

open_index(None, pathlib.Path(sys.argv[1])).catch_up(sys.argv[2], pages_after)
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "search"


@pytest.fixture
def reopen(folder):
    return lambda: open_index(None, folder)


class TestEmbedded(SearchCases):
    def test_titles_find_the_postgres_docs(self, index):
        assert self.titles_in_top_three(index, every=20) >= 0.95

    def test_nothing_new_writes_nothing(self, index, reopen, folder):
        log = Log().into(index)
        index.drop(log.crawler)
        assert log.urls(index, "otter") == [] and not folder.exists()
        log.add(page("/", "otter")).into(index)
        before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
        log.into(reopen())
        assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before

    @pytest.mark.parametrize("harm", ["deleted", "meta.json", "*.idx", "*.store", "layout"])
    def test_a_harmed_index_is_rebuilt(self, index, reopen, folder, harm, monkeypatch):
        log = Log(page("/", "otter")).into(index)
        assert index.position(log.crawler) == 1
        if harm == "deleted":
            shutil.rmtree(folder)
        elif harm == "layout":
            monkeypatch.setattr(embedded_layout, "_POSITION", "position-next")
            index = reopen()
        else:
            torn = next((folder / f"layout-{LAYOUT}" / log.crawler).glob(harm))
            torn.unlink()  # Cutting a file that is still mapped would kill this process.
            torn.write_text("torn")
        assert (index.position(log.crawler), log.urls(index, "otter")) == (0, [])
        assert log.into(index).urls(index, "otter") == ["/"]

    def test_processes_carry_on_from_a_killed_one(self, index, folder):
        def writer(dies_at):
            command = [sys.executable, "-c", WRITER, folder, CRAWLER, str(dies_at)]
            return subprocess.Popen(command, cwd=Path(__file__).parents[3])

        assert writer(5).wait() == -signal.SIGKILL
        assert (
            index.position(CRAWLER) == len(index.search(CRAWLER, SearchRequest("otter", 99))) == 4
        )
        writers, seen = [writer(0), writer(0)], []
        while any(process.poll() is None for process in writers):
            seen.append(len(index.search(CRAWLER, SearchRequest("otter", 99))))
        assert [process.returncode for process in writers] == [0, 0]
        assert seen == sorted(seen)
        assert (
            index.position(CRAWLER) == len(index.search(CRAWLER, SearchRequest("otter", 99))) == 12
        )

    def test_repeats_a_commit_that_was_killed_at_its_last_step(self, index, folder):
        log = Log(*(page(f"/{n}", "otter") for n in range(3))).into(index)
        meta = folder / f"layout-{LAYOUT}" / log.crawler / "meta.json"
        before = meta.read_bytes()
        log.add(page("/0", "narwhal")).into(index)
        meta.write_bytes(before)
        assert index.position(log.crawler) == 3
        assert log.into(index).urls(index, "narwhal") == ["/0"]

    def test_names_a_folder_that_it_cannot_use(self, index, folder):
        folder.write_text("a file")
        with pytest.raises(Unavailable, match=str(folder)):
            Log(page("/")).into(index)


@given(st.text("aZ9é ß_.-'\n猫タ™", max_size=30))
def test_queries_and_pages_are_cut_alike(text):
    assert [token.text for token in tokens(text)] == spaced(text).split()


ODD_TEXT = st.text("aZ9é\u0301½ .,'-+#\0\n\x85\u2028猫ｶﾞ<", max_size=12)


@settings(max_examples=80)
@given(ODD_TEXT, ODD_TEXT, st.integers(0, 300))
def test_a_snippet_is_one_short_line_with_ordered_highlights(query, filler, repeats):
    text = f"{filler * repeats} {query} end"
    shown, highlights = snippet(
        text, Wanted([word.folded for word in read_question(query, ["en"]).words], "en")
    )
    assert len(shown.splitlines()) == 1 and len(shown) <= 242
    edges = [edge for highlight in highlights for edge in highlight]
    assert edges == sorted(set(edges)) and all(0 <= edge <= len(shown) for edge in edges)


@pytest.mark.parametrize(
    "url",
    [
        "me:hunter2@127.0.0.1",
        "ftp://me:hunter2@127.0.0.1",
        "http://me:hunter2/x@127.0.0.1",
        "http://me:hunter2@127.0.0.1/Two/Names",
        "http://me:hunter2@[::1",
        "http://",
    ],
)
def test_a_malformed_search_url(url, folder):
    with pytest.raises(BadInput, match="SEARCH_URL") as raised:
        open_index(url, folder)
    assert "hunter2" not in str(raised.value)


def test_a_closed_port_has_a_short_cause(folder):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        index = open_index(f"http://127.0.0.1:{unheard.getsockname()[1]}", folder)
        with pytest.raises(Unavailable, match=r"\(SEARCH_URL\): connection refused$"):
            index.position(CRAWLER)


@contextmanager
def refusing_server(authority):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            self.send_error(401)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port, requests
        finally:
            server.shutdown()


def test_the_password_goes_only_to_a_verified_server(folder, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with refusing_server(authority) as (port, requests):
        for cause in ("certificate verify failed", "HTTP 401"):
            index = open_index(f"https://me:hunter2%40@127.0.0.1:{port}/mine", folder)
            with pytest.raises(Unavailable, match=f"SEARCH_URL.*{cause}") as raised:
                index.position(CRAWLER)
            assert "hunter2" not in str(raised.value)
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    login = f"Basic {base64.b64encode(b'me:hunter2@').decode()}"
    assert requests == [(f"/mine-layout-{LAYOUT}/_mapping", login)]
