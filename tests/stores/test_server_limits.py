"""Where MongoDB, Redis and S3 have limits or ways of their own."""

import asyncio
import base64
import hashlib
import os
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import trustme
from pymongo import MongoClient
from redis import Redis

from crawlerproj.core.extract.links import MOST_LINK_BYTES, MOST_LINKS
from crawlerproj.core.model.change import Change
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.occurrence import Occurrence
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import (
    BodyLocation,
    CacheValidators,
    Content,
    Extraction,
    Page,
    TaskRow,
)
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.stores.frontier.redis_connection import open_frontier
from crawlerproj.stores.frontier.redis_frontier import FrontierLost
from crawlerproj.stores.local.local_servers import LocalMongo, LocalRedis
from crawlerproj.stores.records.s3 import S3Store
from crawlerproj.stores.records.texts import Text
from tests.support.fetching import presenting
from tests.support.servers import free_port
from tests.support.site import Says


@pytest.fixture
def mongo(home):
    with MongoClient(LocalMongo(home).url) as client:
        yield client.crawlerproj


def test_a_slow_reader_outlasts_the_servers_cursors(cli, mongo):
    records, owner, now = cli.backends.records, cli.name, datetime.now(UTC)
    urls = [f"http://a.test/{n:04}" for n in range(1100)]
    rows = [TaskRow(url, Outcome.NEW, *[None] * 4, 0, 1, *[None] * 5, now) for url in urls]
    records.rows.write([(owner, Page(1, row)) for row in rows])
    records.changes.append(
        owner, [Change("e", url, "new", None, now) for url in urls], to_deliver=False
    )
    entities = [Entity(url[-4:], "faq", url, {}, {}, "faq") for url in urls]
    records.entities.replace(owner, [], [Occurrence(entity) for entity in entities])
    troubled = Extraction(None, problems=[("broken", "")])
    records.texts.write(owner, [Text(url, n, troubled) for n, url in enumerate(urls)])
    readers = [
        (row.url for row in records.rows.of_execution(owner)),
        (change.url for change in records.changes.after(owner, 0)),
        (occurrences[0].entity.url for occurrences in records.entities.of_crawler(owner)),
        (url for url, _, _ in records.texts.problems(owner)),
    ]
    firsts = [next(reader) for reader in readers]
    idle = [{"$currentOp": {"idleCursors": True}}, {"$match": {"type": "idleCursor"}}]
    for found in list(mongo.client.admin.aggregate(idle)):  # As the server's timeout does.
        collection = found["ns"].partition(".")[2]
        mongo.command("killCursors", collection, cursors=[found["cursor"]["cursorId"]])
    assert [[first, *rest] for first, rest in zip(firsts, readers, strict=True)] == [urls] * 4
    assert [row.url for row in records.rows.of_execution(owner, most=1001)] == urls[:1001]
    records.delete_data(owner)


def test_the_names_of_the_packs_in_use_may_exceed_one_document(cli, mongo):
    keys = {f"{n:0100000}" for n in range(170)}  # As many bytes as 100,000 packs may have.
    pages = [{"_id": f"{cli.name} {n}", "body": {"pack": key}} for n, key in enumerate(keys)]
    pages.append({"_id": f"{cli.name} failed", "body": None})
    for name in ("pages", "rows"):
        mongo[name].insert_many(pages)
        store = getattr(cli.backends.records, name)
        assert store.packs_in_use(cli.name) == keys
        store.delete_all(cli.name)


def test_no_connection_stays_with_a_redis_that_became_a_replica(tmp_path):
    server = LocalRedis(tmp_path)
    url = server.start()

    async def connections_after_a_failover():
        frontier = open_frontier(RedisAddress(url))
        await frontier.save_scaling_state("")
        with Redis.from_url(url) as redis:
            old = {client["id"] for client in redis.client_list()} - {str(redis.client_id())}
            redis.replicaof("127.0.0.1", free_port())
            with pytest.raises(FrontierLost, match="read only"):
                await frontier.save_scaling_state("")
            return old & {client["id"] for client in redis.client_list()}

    try:
        assert asyncio.run(connections_after_a_failover()) == set()
    finally:
        server.stop()


def test_s3_reads_past_the_end_and_deletes_as_older_servers_need(s3, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    bucket, sent = s3.new_bucket(), []
    store = S3Store(f"s3://{bucket}")
    store._s3.meta.events.register(
        "before-send.s3.DeleteObjects", lambda request, **_: sent.append(request)
    )
    store.put("b/c/pack", b"cut short")
    assert store.read(BodyLocation("b/c/pack", 100, 10)) == b""  # As a folder does.
    store.delete_prefix("b/c/")
    digest = base64.b64encode(hashlib.md5(sent[0].body).digest())
    assert (sent[0].headers.get("Content-MD5"), s3.objects(bucket)) == (digest, {})


def test_the_links_of_a_feed_are_cut_to_fit_into_a_document(cli, serve):
    entries = "".join(f'<entry><link href="{n:05}"/></entry>' for n in range(10_000))
    base = f"http://o.test/{'x' * 1980}/"
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom" xml:base="{base}">{entries}</feed>'
    site = serve({"/": Says(feed, type="application/atom+xml")})
    assert cli.crawl(site.url).counts == {"new": 1}
    assert len(cli.page(site.url).content.links) == 2000


def test_the_largest_page_fits_into_a_document(cli):
    links = ["x" * (MOST_LINK_BYTES // MOST_LINKS)] * MOST_LINKS
    content = Content("text/html", 1, links=links, images=[["x" * 2048, "😀" * 500]] * 1000)
    row = TaskRow("http://a.test/", Outcome.NEW, *[None] * 4, 0, 1, *[None] * 5, datetime.now(UTC))
    pages = cli.backends.records.pages
    body = BodyLocation("pack", 0, 1)
    stored = Page(1, row, content=content, validators=CacheValidators(), body=body)
    pages.write([(cli.name, stored)], likely_new=[True])
    noindex = Page(2, replace(row, outcome=Outcome.SKIPPED), passing_links=links)
    assert pages.write([(cli.name, noindex)], likely_new=[False]) == []
    pages.delete_all(cli.name)


@pytest.mark.parametrize("rest", [b"", b"\x17\x03\x03\x00\x20" + bytes(32)], ids=["cut", "garbled"])
def test_a_fault_in_the_middle_of_an_s3_body_is_an_outage(serve, tmp_path, monkeypatch, rest):
    def answer(client, *_):
        client.recv(65536)
        client.sendall(b"HTTP/1.1 206 Part\r\nContent-Length: 100\r\n\r\nstart")
        os.write(client.fileno(), rest)  # This bypasses the encryption.

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = serve({}, host="127.0.0.1", tls=presenting(authority.issue_cert("127.0.0.1")))
    server._server.RequestHandlerClass = answer
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.origin)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    with pytest.raises(Unavailable, match="SSL" if rest else "IncompleteRead"):
        S3Store("s3://bucket").read(BodyLocation("pack", 0, 100))
