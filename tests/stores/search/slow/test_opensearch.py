"""The search index on a real OpenSearch."""

import uuid
from contextlib import ExitStack, closing

import pytest

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.search import open_index, server_client
from tests.support.search_cases import Log, SearchCases, page


@pytest.fixture
def path():
    return f"/index-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def reopen(server, path, tmp_path):
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(open_index(server.url + path, tmp_path)))


def otters(count, **options):
    return Log(*(page(f"/{n}", "", "otter") for n in range(count)), **options)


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
        poisoned = "ctx.url != null && ctx.parts[0].text.contains('poison')"
        convert = {"convert": {"if": poisoned, "field": "_index", "type": "integer"}}
        server.call("PUT", f"/_ingest/pipeline{path}", {"processors": [convert]})
        server.call("PUT", f"{path}/_settings", {"index.default_pipeline": path[1:]})
        log.add(page("/bad", "", "poison otter"), page("/good", "", "otter"))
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
