"""Orphan packs, replaced lists of URLs, and the expiry of old versions."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from crawlerproj.control.coordinator.starting import new_execution
from crawlerproj.control.coordinator.tidying import tidy
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.diffs import difference
from crawlerproj.control.operations.lookups import stored_body
from crawlerproj.core.model.errors import NotFound, Unavailable
from crawlerproj.core.model.execution import State
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.records import batch_writer
from crawlerproj.stores.records.pack_names import pack_key
from tests.support.installations import dump
from tests.support.packs import bodies_in
from tests.support.site import html


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


def keys_in(store):
    return {found.key for found in store.objects("")}


def saved(cli, *urls):
    return cli.backends.records.crawlers.save(check_crawler(urls, {}, brand="default", name="shop"))


@pytest.mark.parametrize("kind", ["folder", pytest.param("s3", marks=pytest.mark.long)])
def test_only_our_own_packs_that_nobody_may_yet_record_are_collected(
    install, serve, kind, request, monkeypatch
):
    settings = {}
    if kind == "s3":
        s3 = request.getfixturevalue("s3")
        settings = {"CONTENT_STORE": f"s3://{s3.new_bucket()}/crawls", **s3.env}
        for name, value in s3.env.items():
            monkeypatch.setenv(name, value)
    cli = install(**settings)
    cli.processes = False
    cli.crawl(serve({"/": html("Home")}).url)
    backends, store = cli.backends, cli.backends.store
    crawler, ours = cli.executions("shop")[0].crawler, backends.records.bodies.database_tag
    paused = new_execution(backends, crawler, attached=False)
    token, prefix, deleted = "a" * 16, crawler.pack_prefix, "default/gone-0123456789ab/"
    orphans = {
        pack_key(crawler, 1, token, ours),
        f"{prefix}000001-{token}.warc.gz",
        f"{prefix}.000001-{'b' * 16}-{ours}.warc.gz.partial",
        f"{deleted}000001-{token}-{ours}.warc.gz",
    }
    awaited = pack_key(crawler, paused.serial, token, ours)
    others = {
        pack_key(crawler, 1, token, install().backends.records.bodies.database_tag),
        f"{prefix}000007-{token}.warc.gz",
        f"{prefix}mine.warc.gz",
        f"{deleted}000001-{token}.warc.gz",
    }
    recorded = keys_in(store)
    for key in (*orphans, awaited, *others):
        store.put(key, b"pack")

    assert tidy(backends, in_days(0.9))["orphan_packs"] == 0
    assert tidy(backends, in_days(400))["orphan_bytes"] == 16
    assert keys_in(store) == recorded | others | {awaited}
    backends.records.executions.end(paused.id, State.CANCELLED)
    tidy(backends, in_days(400), crawler)
    assert keys_in(store) == recorded | others


def test_a_writer_that_was_frozen_for_long_records_nothing(install, serve, monkeypatch):
    cli, site = install(), serve({"/": html("Home")})
    cli.processes = False
    cli.crawl(site.url)
    backends, page, before = cli.backends, cli.page(site.url), dump(cli)
    page.content.hash = "sha256:new"
    batch = batch_writer.Batch([batch_writer.Result(cli.executions("shop")[0], page, None, b"new")])
    put, now = backends.store.put, time.time()

    def put_and_freeze(key, pack):
        put(key, pack)
        monkeypatch.setattr(batch_writer.time, "time", lambda: now + 4000)

    monkeypatch.setattr(backends.store, "put", put_and_freeze)
    with pytest.raises(Unavailable, match="held up"):
        batch.write(backends.records, backends.store)
    monkeypatch.undo()
    assert dump(cli) == before


def test_a_replaced_list_goes_a_day_after_its_last_use(install):
    cli = install()
    backends, crawlers = cli.backends, cli.backends.records.crawlers
    running, again, replaced, _ = (saved(cli, f"127.0.0.1:1/{n}") for n in range(4))
    new_execution(backends, running, attached=False)
    assert tidy(backends, in_days(0))["url_lists"] == 0
    saved(cli, "127.0.0.1:1/1")
    current = saved(cli, "127.0.0.1:1/3")
    assert tidy(backends, in_days(1.1))["url_lists"] == 1
    assert [len(crawlers.urls(each)) for each in (running, again, replaced, current)] == [
        1,
        1,
        0,
        1,
    ]


def test_old_versions_expire_and_current_pages_stay(install, serve):
    cli = install(KEEP_VERSIONS_DAYS="30")
    cli.processes = False
    site = serve({"/": html("Home", "/news", "/copy"), "/news": html("Old news")})
    site.routes["/copy"] = site.routes["/"]
    first = cli.crawl(site.url).rows
    site.routes["/news"] = html("Fresh news")
    cli.crawl(site.url)
    backends, crawler = cli.backends, cli.executions("shop")[0].crawler
    old_place = cli.page(site.url).body

    def version(path):
        return stored_body(backends, crawler, path, first[path].hash).decode()

    assert tidy(backends, in_days(29))["expired_bytes"] == 0
    assert version("/news") == html("Old news")
    assert difference(backends, crawler, "/news", source=True).lines

    paused = new_execution(backends, crawler, attached=False)
    assert tidy(backends, in_days(31))["expired_bytes"] > 0
    with pytest.raises(NotFound, match="has expired"):
        version("/news")
    with pytest.raises(NotFound, match="version before that has expired"):
        difference(backends, crawler, "/news", source=True)
    assert difference(backends, crawler, "/", source=True).before_at is None

    tidy(backends, in_days(40))
    assert backends.store.read(BodyLocation(old_place.pack, 0, 1))  # `paused` may have read of it.
    backends.records.executions.end(paused.id, State.CANCELLED)
    assert tidy(backends, in_days(41))["expired_bytes"] == 0
    left = {body.decode() for _, body in bodies_in(pack.read_bytes() for pack in cli.packs())}
    assert left == {site.routes["/"], html("Fresh news")}
    for path, body in site.routes.items():
        assert stored_body(backends, crawler, path).decode() == body
    assert version("/") == site.routes["/"]

    site.routes["/news"] = html("Old news")
    assert cli.crawl(site.url).counts == {"changed": 1, "unchanged": 2}
    assert version("/news") == html("Old news")
