"""What the commands, the Python client and the API show of a user's own spider."""

import csv
import io
from types import SimpleNamespace

import pytest

from crawlerproj import Client
from tests.support.site import Site
from tests.web.conftest import served, until
from tests.web.quotes_spider import QUOTE, quotes_site, start_quotes

C = "/v1/crawlers/quotes"


@pytest.fixture(scope="module")
def ran():
    site = Site(quotes_site())
    with served() as api:
        brand = api.brand("default")
        done = start_quotes(api.cli, brand.name, site).wait()
        assert done.code == 0, done.stderr
        yield SimpleNamespace(api=api, cli=api.cli, brand=brand, site=site)
    site.stop()


def test_items_are_the_same_everywhere_and_stay_text(ran):
    items = ran.cli.run("items", "quotes", "--json").json
    assert sorted(items, key=lambda found: found["url"]) == [
        {"url": ran.site.url, "item": {"text": QUOTE, "tags": ["a", "b"]}},
        {"url": ran.site.url + "find", "item": {"url": "its own"}},
    ]
    assert ran.brand.all(f"{C}/items", limit=1) == items
    with Client(settings={"CRAWLERPROJ_HOME": ran.cli.home}) as client:
        assert list(client.items("quotes", execution=1)) == items
    readable = ran.cli.run("items", "quotes").stdout
    assert b"text: =1+1" in readable and b"\x1b" not in readable
    sheet = ran.brand.get(f"{C}/export", params={"items": True, "format": "csv"})
    rows = {
        r["page_url"]: r for r in csv.DictReader(io.StringIO(sheet.content.decode("utf-8-sig")))
    }
    assert rows[ran.site.url]["text"] == f"'{QUOTE}"
    assert rows[ran.site.url + "find"]["url"] == "its own"


def test_a_crawler_without_a_spider_says_why_it_has_no_items(ran):
    ran.brand.save("plain", ran.site.url)
    reply = ran.brand.get("/v1/crawlers/plain/items")
    assert reply.status_code == 404 and "no Scrapy spider" in reply.text


def test_requests_that_share_a_url_are_each_listed_and_explained(ran):
    brand, url = ran.brand, ran.site.url
    rows = brand.all(f"{C}/pages", limit=1)
    assert [row["method"] for row in rows] == ["GET", "POST", "POST", "POST", "GET", "GET"]
    broken = brand.all(f"{C}/broken", limit=1)
    assert [(b["method"], b["reason"], b["linked_from"]) for b in broken] == [
        *[("POST", "http_400", [url])] * 2,
        ("GET", "http_404", [url]),
        ("GET", "internal", [url]),
    ]
    find, gone, other = (
        brand.get(f"{C}/why", params={"url": url + path}).json()
        for path in ("find", "gone?utm_source=x", "other")
    )
    assert (len(find["requests"]), find["stored"]) == (3, False)
    assert (gone["reason"], other["reason"]) == ("http_404", "not_requested")


def test_the_summary_points_to_items_and_to_the_scrapy_command(ran):
    done = ran.cli.run("wait", "quotes")
    assert b"6 requests" in done.stdout and b"2 items" in done.stdout
    assert "items quotes" in done.stderr and "same scrapy command" in done.stderr
    assert "run quotes" not in done.stderr


def test_nothing_else_replaces_or_starts_it(ran):
    brand, before = ran.brand, ran.brand.get(C).json()
    assert (before["spider"], before["urls"]) == ("quotes", [])
    assert brand.put(C, json={"urls": [ran.site.url]}).status_code == 409
    assert brand.post(f"{C}/executions").status_code == 409
    assert "scrapy command" in brand.put(C, json=before).text
    (ran.cli.folder / "c.toml").write_text(f'[[crawler]]\nname="quotes"\nurls=["{ran.site.url}"]')
    done = ran.cli.run("apply", "c.toml")
    assert done.code == 1 and "belongs to the Scrapy spider quotes" in done.stderr
    assert brand.get(C).json() == before


def test_a_dead_spider_is_not_said_to_wait_for_a_worker(ran, serve):
    brand, site = ran.api.brand(), serve(quotes_site())
    site.hold_after(0)
    running = start_quotes(ran.cli, brand.name, site, "-sLEASE_SECONDS=1")
    until(lambda: site.log)
    running.process.kill()
    latest = f"{C}/executions/latest"
    until(lambda: brand.get(latest).json()["progress"]["waiting"] == "its spider is not running")
    assert brand.get(f"{C}/why", params={"url": site.url}).json()["reason"] == "queued"
    assert b"The spider of quotes is not running" in ran.cli.run("status").stdout
