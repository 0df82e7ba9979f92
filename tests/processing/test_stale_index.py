"""A search index that is newer than records which other tools have put back."""

import shutil

import pytest

from crawlerproj.control.operations.searching import search
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.core.policy.urls import target_of
from crawlerproj.processing.backlog import catch_up_vectors
from tests.support.installations import dump, put_back
from tests.support.site import html


def page(word):
    return f"<title>A page</title><p>We sell {word} here.</p>"


def found(cli, word):
    crawler = cli.backends.records.crawlers.get("default", "shop")
    return sorted(target_of(hit.url) for hit in search(cli.backends, crawler, SearchRequest(word)))


def check_a_restore_is_noticed(cli, serve):
    site = serve({"/": html("Home", "/a", "/b", "/c")} | {f"/{n}": page(n * 5) for n in "abc"})
    cli.crawl(site.url)
    dumped = dump(cli)

    def lose_an_edit():
        site.routes["/a"] = page("walruses")
        cli.crawl(site.url)
        assert found(cli, "walruses") == ["/a"]
        cursor = cli.run("changes", "shop", "--json").json[-1]["id"]
        put_back(cli, dumped)
        site.routes["/a"] = page("aaaaa")
        return cursor

    lose_an_edit()
    assert (found(cli, "walruses"), found(cli, "aaaaa")) == ([], ["/a"])

    cursor = lose_an_edit()
    site.routes |= {"/b": page("kettles"), "/c": page("ladders")}
    assert "newer than the records" in cli.crawl(site.url).stderr
    words = ("walruses", "aaaaa", "kettles", "ladders")
    assert [found(cli, word) for word in words] == [[], ["/a"], ["/b"], ["/c"]]
    assert len(cli.run("changes", "shop", "--after", cursor, "--json").json) == 2


@pytest.mark.long
def test_a_restore_is_noticed_also_once_the_records_have_passed_the_index(install, serve):
    check_a_restore_is_noticed(install(), serve)


@pytest.mark.long
def test_another_machines_index_is_rebuilt_only_if_it_is_stale(install, serve, caplog):
    cli, site = install(), serve({"/": html("Home", "/a", "/b"), "/a": page("a"), "/b": page("b")})
    index, kept = cli.home / "search", cli.folder / "kept"

    def crawl_elsewhere(**routes):
        index.rename(kept)
        site.routes |= {f"/{path}": page(word) for path, word in routes.items()}
        cli.crawl(site.url)
        shutil.rmtree(index)
        kept.rename(index)

    cli.crawl(site.url)
    dumped = dump(cli)
    crawl_elsewhere(a="walruses", b="seals")
    assert found(cli, "walruses") == ["/a"] and "newer than" not in caplog.text
    put_back(cli, dumped)
    crawl_elsewhere(a="a", b="kettles")
    assert (found(cli, "walruses"), found(cli, "kettles")) == ([], ["/b"])


def test_vectors_of_lost_batches_do_not_hide_those_that_took_their_place(install):
    cli, crawler = install(), "0" * 12
    log = cli.backends.records.vectors
    first = log.append(crawler, "space", 0, {1: b"\1\2"})
    dumped = dump(cli)
    log.append(crawler, "space", first, {2: b"\3\4"})
    assert log.append(crawler, "space", first, {9: b"\3\4"}) == 0
    assert catch_up_vectors(cli.backends, crawler, "space").get(range(9)).keys() == {1, 2}
    put_back(cli, dumped)
    log.append(crawler, "space", log.append(crawler, "space", first, {3: b"\5\6"}), {4: b"\7\1"})
    assert catch_up_vectors(cli.backends, crawler, "space").get(range(9)).keys() == {1, 3, 4}


def test_the_numbers_of_an_earlier_release_count_only_as_far_as_they_went(install):
    records = install().backends.records
    records.processing.take("old", "me", 60)
    records.processing.keep("old", "me", 60, seq=50)
    numbers = records.text_numbers
    assert [numbers.has_issued("old", seq) for seq in (50, 51)] == [True, False]
    last = numbers.issue("old", "me", 5)
    asked = {50: True, 51: False, last - 5: False, last - 4: True, last: True, last + 1: False}
    assert {seq: numbers.has_issued("old", seq) for seq in asked} == asked
