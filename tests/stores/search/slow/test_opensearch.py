"""The search index on a real OpenSearch."""

import sys
import uuid
from contextlib import ExitStack, closing

import pytest

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.search import open_index, server_client, server_index
from crawlerproj.stores.search.index_contract import VectorBatch
from crawlerproj.stores.search.parts import LAYOUT, digest
from crawlerproj.stores.search.words import spaced
from tests.support.search_cases import Log, SearchCases, faq, page


@pytest.fixture
def named():
    """The path in SEARCH_URL, where an earlier release has its index."""
    return f"/index-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def path(named):
    return f"{named}-layout-{LAYOUT}"


@pytest.fixture
def reopen(server, named, tmp_path):
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(open_index(server.url + named, tmp_path)))


def otters(count, **options):
    return Log(*(page(f"/{n}", "", "otter") for n in range(count)), **options)


def index_as_released(server, named, layout, *logs):
    """Write the logs as layouts 2 and 3 did."""
    label, text = {"type": "keyword"}, {"type": "text", "analyzer": "stemmed"}
    parts = {"type": "nested", "properties": {"type": label, "title": text, "text": text}}
    analysis = {
        "filter": {"porter2": {"type": "stemmer", "language": "porter2"}},
        "analyzer": {"stemmed": {"tokenizer": "whitespace", "filter": ["porter2"]}},
    }
    mappings = {
        "_meta": {"layout": layout, "generation": "old"},
        "_routing": {"required": True},
        "dynamic": False,
        "properties": {"crawlerproj_crawler": label, "page": label, "parts": parts},
    }
    settings = {"analysis": analysis, "max_inner_result_window": 2001}
    server.call("PUT", named, {"settings": settings, "mappings": mappings})

    def put(crawler, name, version, **document):
        options = f"routing={crawler}&version={version}&version_type=external_gte&refresh=true"
        document["crawlerproj_crawler"] = crawler
        answer = server.call("PUT", f"{named}/_doc/{crawler}-{name}?{options}", document)
        assert answer.status == 201

    for log in logs:
        for each in log.pages.values():
            shown = [("page", None, each.title, each.text)]
            shown += [(e.type, e.id, e.title, e.text) for e in each.entities]
            parts = [{"type": s[0], "title": spaced(s[2]), "text": spaced(s[3])} for s in shown]
            shown = shown if layout == 2 else [(*part, False) for part in shown]
            key = digest(each.url)
            put(log.crawler, key, each.seq, page=key, url=each.url, parts=parts, shown=shown)
        put(log.crawler, "position-old", log.seq)


class TestServer(SearchCases):
    def test_titles_find_the_postgres_docs(self, index):
        assert self.titles_in_top_three(index, every=5) >= 0.95

    def test_nothing_new_creates_nothing(self, index, server, path):
        log = Log().into(index)
        index.drop(log.crawler)
        assert log.urls(index, "otter") == []
        assert server.call("GET", path).status == 404

    def test_an_index_deleted_under_a_writer_is_rebuilt(self, index, server, path):
        log = otters(4, batch=2)

        def deleting(position):
            first, second = log(position)
            yield first
            server.call("DELETE", path)
            yield second

        index.catch_up(log.crawler, deleting)
        assert index.position(log.crawler) == 0
        assert len(log.into(index).urls(index, "otter")) == 4

    def test_an_older_layout_is_rebuilt_and_a_newer_kept(self, index, server, path):
        log = otters(2).into(index)
        server.call("PUT", f"{path}/_mapping", {"_meta": {"layout": 0}})
        assert len(log.into(index).urls(index, "otter")) == 2
        assert log.asked == [0, 0]
        server.call("PUT", f"{path}/_mapping", {"_meta": {"layout": 999}})
        with pytest.raises(Unavailable, match="a newer crawlerproj"):
            log.into(index)

    def test_leaves_a_foreign_index_alone(self, index, server, path):
        server.call("PUT", f"{path}/_doc/1", {"theirs": True})
        with pytest.raises(Unavailable, match="did not make that index"):
            otters(1).into(index)
        assert server.call("GET", f"{path}/_doc/1").json()["found"]

    def test_leaves_a_foreign_index_of_the_earlier_name_alone(self, index, server, named):
        server.call("PUT", named, {"mappings": {"_meta": {"layout": 2, "generation": "old"}}})
        log = otters(1).into(index)
        assert log.urls(index, "otter") == ["/0"]
        index.drop(log.crawler)
        assert server.call("GET", named).status == 200

    @pytest.mark.parametrize("layout", [2, 3])
    def test_a_released_index_answers_until_it_is_replaced(self, index, server, named, layout):
        zoo = page("/zoo/a", "Otters", "They swim.", faq("Do they bite?", "Rarely."))
        ours = Log(zoo, page("/b", "", "An otter"), batch=1)
        theirs, deleted = otters(1), otters(1)
        index_as_released(server, named, layout, ours, theirs, deleted)
        assert (index.can_answer(ours.crawler), index.position(ours.crawler)) == (True, 0)
        assert not index.can_answer(Log().crawler)

        index.catch_up(ours.crawler, lambda position: [next(ours(position))])
        assert ours.urls(index, "otter") == ["/zoo/a", "/b"]
        assert ours.urls(index, "otter", offset=1) == ["/b"]
        assert ours.urls(index, "otter", under="/zoo") == ["/zoo/a"]
        assert ours.urls(index, "otter", allows="/b".__eq__) == ["/b"]
        assert [hit.snippet for hit in ours.hits(index, "biting", type="faq")] == ["Rarely."]
        assert ours.urls(index, "ottre") == []

        assert ours.into(index).urls(index, "ottre") == ["/zoo/a", "/b"]
        index.drop(deleted.crawler)
        assert (theirs.urls(index, "otter"), deleted.urls(index, "otter")) == (["/0"], [])
        assert server.call("GET", f"{named}/_count").json()["count"] == 2
        assert theirs.into(index).urls(index, "otter") == ["/0"]
        assert server.call("GET", named).status == 404

    def test_keeps_vectors_apart_and_drops_them(self, index):
        ours, theirs = Log().crawler, Log().crawler
        east, north = bytes([100, 0, 0, 0]), bytes([0, 100, 0, 0])
        spaces = [(ours, "old"), (ours, "new"), (theirs, "new")]
        for n, space in enumerate(spaces):
            batches = [VectorBatch(1, {10 + n: east, 20 + n: north})]
            index.vectors(*space).catch_up(lambda at, batches=batches: iter(batches[at:]))
        assert index.vectors(ours, "new").nearest(bytes([10, 90, 0, 0]), 9) == [21, 11]
        assert index.vectors(ours, "new").get([10, 11, 12]) == {11: east}
        index.drop_vectors(ours, keep=["new"])
        assert [index.vectors(*space).position() for space in spaces] == [0, 1, 1]
        index.drop(ours)
        assert [index.vectors(*space).position() for space in spaces] == [0, 0, 1]

    def test_another_crawlers_words_change_nothing(self, index, reopen):
        ours = Log(page("/a", "Otters", "walrus river"), page("/b", "", "otter walnut river"))
        queries = ["otter", "walrus otter", "river wal", "walrsu", "walruz", "narwhl", "narw"]
        before = [ours.into(index).hits(index, query, typing=True) for query in queries]
        assert [bool(hits) for hits in before] == [True] * 5 + [False] * 2
        words = " ".join(f"walru{a} wal{a}{a} narwhal otter" for a in "abcdefghijklmnopqrstuvwxyz")
        Log(*(page(f"/{n}", "Walrus", words, language="de") for n in range(80))).into(index)
        assert [ours.hits(reopen(), query, typing=True) for query in queries] == before

    def test_a_slow_writer_that_is_killed_brings_nothing_back(self, index, reopen, monkeypatch):
        log = Log(page("/a", "", "otter", faq("Why?", "walrus")), page("/b", "", "walrus"))

        def overtaken(position):
            batches = list(log(position))
            log.add(page("/a", "", "narwhal"), page("/b", removed=True)).into(reopen())
            monkeypatch.setattr(server_index, "delete_leftovers", lambda *_: sys.exit())
            yield from batches

        with pytest.raises(SystemExit):
            index.catch_up(log.crawler, overtaken)
        assert (log.urls(index, "otter walrus"), log.urls(index, "narwhal")) == ([], ["/a"])

    def test_a_page_that_shrinks_leaves_no_parts(self, index, server, path):
        log = Log(page("/a", "", "otter", *(faq(f"{n}?", "walrus") for n in range(9)))).into(index)
        log.add(page("/a", "", "otter")).into(index)
        parts = server.call("POST", f"{path}/_count", {"query": {"exists": {"field": "slot"}}})
        assert parts.json()["count"] == 1

    def test_a_refused_page_holds_the_position_back(self, index, server, path, monkeypatch):
        monkeypatch.setattr(server_client, "BULK_BYTES", 1000)
        log = otters(1).into(index).add(*otters(9).pages.values())
        server.call("PUT", f"{path}/_settings", {"index.blocks.write": True})
        with pytest.raises(Unavailable, match=r"SEARCH_URL.*refused a page.*block"):
            log.into(index)
        assert index.position(log.crawler) == 1
        server.call("PUT", f"{path}/_settings", {"index.blocks.write": False})
        assert len(log.into(index).urls(index, "otter")) == 9

    def test_a_page_that_is_refused_for_good_holds_up_no_other(self, index, server, path):
        log = otters(1).into(index)
        poisoned = "ctx.text != null && ctx.text.contains('poison')"
        convert = {"convert": {"if": poisoned, "field": "_index", "type": "integer"}}
        server.call("PUT", f"/_ingest/pipeline{path}", {"processors": [convert]})
        server.call("PUT", f"{path}/_settings", {"index.default_pipeline": path[1:]})
        log.add(page("/bad", "", "otter", faq("Why?", "poison")), page("/good", "", "otter"))
        refused = []
        index.catch_up(log.crawler, log, lambda url, cause: refused.append(url))
        assert len(refused) == 1 and refused[0].endswith("/bad")
        assert len(log.urls(index, "otter")) == 2 and index.position(log.crawler) == 3

    def test_outlives_a_killed_server(self, index, server):
        log = otters(2).into(index).add(page("/new", "", "otter"))
        server.kill()
        with pytest.raises(Unavailable, match="SEARCH_URL"):
            log.into(index)
        server.restart()
        assert index.position(log.crawler) == 2
        assert len(log.into(index).urls(index, "otter")) == 3
