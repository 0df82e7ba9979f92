"""Recording exactly once, on a real MongoDB."""

import gzip
import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from pymongo import MongoClient

from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.lookups import stored_body
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.execution import State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import CacheValidators, Content, Page, TaskRow
from crawlerproj.stores.local.local_servers import LocalMongo
from crawlerproj.stores.records.batch_writer import Batch, Result
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.warc import body_of, response_record
from tests.support.packs import bodies_in

URL = "http://127.0.0.1/"


@pytest.fixture
def records(cli):
    cli.backends.store.check()
    return cli.backends.records


@pytest.fixture
def crawler(cli, records):
    return records.crawlers.save(check_crawler([URL], {}, brand="default", name=cli.name))


def next_execution(records, crawler):
    if latest := records.executions.latest(crawler):
        records.executions.end(latest.id, State.FINISHED)
    return records.executions.start(crawler, retries=0, private_hosts=[])


def result(execution, outcome, body=None, url=URL):
    digest, now = body and "sha256:" + hashlib.sha256(body).hexdigest(), datetime.now(UTC)
    row = TaskRow(url, outcome, None, None, None, 200, 0, 1, None, None, None, None, digest, now)
    if body is None:
        return Result(execution, Page(execution.number, row), None)
    page = Page(
        execution.number,
        row,
        content=Content("text/html", len(body), digest),
        validators=CacheValidators(),
    )
    return Result(execution, page, None, response_record(url, now, 200, [], body, digest))


def write(cli, *results):
    Batch(results).write(cli.backends.records, cli.backends.store)


def test_a_refetch_after_a_crash_cannot_change_the_outcome(cli, records, crawler):
    execution = next_execution(records, crawler)
    write(cli, result(execution, Outcome.NEW, b"first"))
    records.rows.delete_all(execution.id)  # The crash came between the page and its row.
    write(cli, result(execution, Outcome.FAILED))
    write(cli, result(execution, Outcome.CHANGED, b"second"))
    assert [row.outcome for row in records.rows.of_execution(execution.id)] == ["new"]
    assert stored_body(cli.backends, crawler, URL) == b"first"


def test_a_late_worker_cannot_overwrite_a_newer_execution(cli, records, crawler):
    old, new = next_execution(records, crawler), next_execution(records, crawler)
    write(cli, result(new, Outcome.NEW, b"new"))
    write(cli, result(old, Outcome.NEW, b"stale"))
    assert stored_body(cli.backends, crawler, URL) == b"new"


def test_a_failure_leaves_the_stored_body(cli, records, crawler):
    write(cli, result(next_execution(records, crawler), Outcome.NEW, b"kept"))
    write(cli, result(next_execution(records, crawler), Outcome.FAILED))
    assert stored_body(cli.backends, crawler, URL) == b"kept"


def test_equal_bytes_are_stored_once_and_a_repeated_batch_adds_nothing(cli, records, crawler):
    execution = next_execution(records, crawler)
    batch = Batch([result(execution, Outcome.NEW, b"same", URL + path) for path in "ab"])
    for _ in range(2):
        batch.write(records, cli.backends.store)
    write(cli, result(execution, Outcome.NEW, b"same", URL + "c"))
    (pack,) = cli.packs()
    assert bodies_in([pack.read_bytes()]) == [(URL + "a", b"same")]
    tally = records.tally(execution.id)
    assert (tally.counts["new"], tally.stored_bytes) == (3, pack.stat().st_size)
    assert stored_body(cli.backends, crawler, URL + "c") == b"same"


def test_no_record_is_written_before_its_pack(cli, records, crawler):
    execution = next_execution(records, crawler)
    blocker = cli.home / "content" / crawler.pack_prefix
    blocker.parent.mkdir(exist_ok=True)
    blocker.write_text("a file where the folder should be")
    with pytest.raises(Unavailable, match="CONTENT_STORE"):
        write(cli, result(execution, Outcome.NEW, b"body"))
    assert (records.tally(execution.id).total, cli.page(URL)) == (0, None)


def test_a_crawler_has_at_most_one_unfinished_execution(records, crawler):
    with ThreadPoolExecutor(8) as pool:
        starts = pool.map(
            lambda _: records.executions.start(crawler, retries=0, private_hosts=[]), range(8)
        )
        assert len({execution.id for execution in starts}) == 1


def test_start_urls_larger_than_a_document_come_back_whole(cli, records):
    urls = [f"{URL}{n}/{hashlib.shake_128(b'%d' % n).hexdigest(900)}" for n in range(10_000)]
    crawler = records.crawlers.save(check_crawler(urls, {}, brand="default", name=cli.name))
    assert records.crawlers.urls(crawler) == urls


def test_a_database_of_a_later_format_is_refused(home):
    uri = LocalMongo(home).url.replace("/crawlerproj?", "/from-the-future?")
    with MongoClient(uri) as client:
        client.get_default_database().meta.insert_one({"_id": "format", "version": 99})
    with pytest.raises(Unavailable, match="format 99"):
        Records(uri, Settings())


def test_a_record_keeps_headers_but_no_cookie_and_shows_damage():
    body, now = b"a\r\n\r\nb\r\n\r\n", datetime.now(UTC)
    headers = [(b"Set-Cookie", b"secret"), (b"Content-Encoding", b"gzip"), (b"X-A", b"1\r\n\r\n2")]
    record = response_record(
        URL, now, 200, headers, body, "sha256:" + hashlib.sha256(body).hexdigest()
    )
    assert body_of(record) == body and bodies_in([record]) == [(URL, body)]
    assert b"secret" not in gzip.decompress(record) and b"X-A: 1" in gzip.decompress(record)
    with pytest.raises(ValueError):
        body_of(record[:-9] + b"\0" + record[-8:-1])


def oversized(execution, url, body=b"large"):
    large = result(execution, Outcome.CHANGED, body, url)
    large.page.content.links = ["x" * 1000] * 17_000
    return large


def test_a_record_that_is_too_large_fails_alone_and_keeps_the_stored_page(cli, records, crawler):
    write(cli, result(next_execution(records, crawler), Outcome.NEW, b"old"))
    execution = next_execution(records, crawler)
    small = [result(execution, Outcome.NEW, b"%d" % n, f"{URL}{n}") for n in range(5)]
    unencodable = result(execution, Outcome.NEW, b"odd", URL + "odd")
    unencodable.page.row.title = "\ud800"
    write(cli, *small[:3], oversized(execution, URL), *small[3:], unencodable)
    rows = {row.url: row for row in records.rows.of_execution(execution.id)}
    assert [row.reason or row.outcome for row in rows.values()] == [
        *("unstorable", *["new"] * 5, "unstorable")
    ]
    assert "MongoDB" in rows[URL].detail
    assert stored_body(cli.backends, crawler, URL) == b"old"
    assert [stored_body(cli.backends, crawler, f"{URL}{n}") for n in range(5)] == [
        b"%d" % n for n in range(5)
    ]


def test_a_store_that_refuses_every_row_is_an_outage_until_a_cancel(lone_cli):
    backends = lone_cli.backends
    backends.store.check()
    records = backends.records
    crawler = records.crawlers.save(check_crawler([URL], {}, brand="default", name="refused"))
    execution = next_execution(records, crawler)
    records._database.command("collMod", "rows", validator={"never": {"$exists": True}})
    with pytest.raises(Unavailable, match="failed validation"):
        write(lone_cli, result(execution, Outcome.NEW, b"body"))
    records.executions.end(execution.id, State.CANCELLED)
    write(lone_cli, result(execution, Outcome.NEW, b"body"))
    assert records.rows.total(execution.id) == 0
