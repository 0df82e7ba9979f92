"""What sites do wrong costs only the page that it happens on."""

import gzip
import itertools
import ssl
import time

import pytest
import trustme

from crawlerproj.control.operations.crawler_management import check_crawler
from tests.support.servers import wait_until
from tests.support.site import Says, gaps, html, tree

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def test_permanent_errors_are_reported_and_transient_ones_retried_with_backoff(cli, serve):
    site = serve(
        {
            "/": html("Home", "/missing", "/empty", "/flaky", "/down"),
            "/empty": Says(),
            "/flaky": lambda asked: Says(raw=[]) if asked.nth < 3 else html("Back"),
            "/down": Says(status=502),
        }
    )
    report = cli.crawl(site.url, "--retries", "2")
    assert {path: (row.reason, row.error) for path, row in report.rows.items() if row.reason} == {
        "/missing": ("http_404", "permanent"),
        "/empty": ("empty", "permanent"),
        "/down": ("http_502", "transient"),
    }
    assert [report.rows[path].attempts for path in ("/missing", "/empty", "/down")] == [1, 1, 3]
    first, second = gaps(site.requests("/down"))
    assert first >= 0.75 and second >= 1.5 and report.code == 0


def test_time_size_and_type_limits(cli, serve):
    def trickle():
        yield HEAD + b"\r\n"
        for _ in range(100):
            time.sleep(0.1)
            yield b"<p>"

    site = serve(
        {
            "/trickle": Says(raw=trickle()),
            "/silent": Says(after_s=10),
            "/endless": Says(
                raw=itertools.chain([HEAD + b"\r\n"], itertools.repeat(b"x" * 9999, 9999))
            ),
            "/bomb": Says(
                gzip.compress(b"x" * 30_000_000, 1), headers={"Content-Encoding": "gzip"}
            ),
            "/exact": Says(b"x" * 200_000),
            "/torn": Says(raw=[HEAD + b"Content-Length: 99\r\n\r\n<p>half"]),
            "/torn-gzip": Says(
                gzip.compress(bytes(range(32, 127)) * 9)[:60], headers={"Content-Encoding": "gzip"}
            ),
            "/garbage": Says(raw=[b"\x1b[2Jnot HTTP\r\n\r\n"]),
            "/video": Says(b"...", type="video/mp4"),
            "/binary": Says(bytes(range(256))),
            "/cut": Says("<html><head><meta", type="text/html"),
            "/header": Says(html("Long"), headers={"Content-Security-Policy": "x" * 70_000}),
        }
    )
    site.routes["/"] = html("Home", *site.routes, "/" + "long" * 600)
    report = cli.crawl(site.url, "--timeout", "2", "--retries", "0", "--max-bytes", "200000")
    assert report.verdicts == {
        **dict.fromkeys(["/", "/exact", "/cut", "/header"], "new"),
        **dict.fromkeys(["/trickle", "/silent"], "timeout"),
        **dict.fromkeys(["/endless", "/bomb"], "too_large"),
        **dict.fromkeys(["/torn", "/torn-gzip", "/garbage"], "connection"),
        **dict.fromkeys(["/video", "/binary"], "content_type"),
        "/" + "long" * 600: "trap",
    }


def test_a_site_that_is_down_for_a_while_burns_no_retries_of_waiting_tasks(cli, serve):
    site = serve(tree(200, branches=199, after_s=0.02))
    site.hold_after(20)
    crawl = cli.start_crawl(site.url, "--retries", "8")
    wait_until(lambda: len(site.log) > 20, "20 requests")
    site.stop()

    def is_known_to_be_down():
        waiting = cli.run("status", "--json").json[0]["waiting"]
        return any(s["site"] == site.host and "is unavailable" in s["why"] for s in waiting)

    wait_until(is_known_to_be_down, "the site is listed as unavailable")
    site.start()
    report = cli.report(crawl)
    assert report.counts == {"new": 200}
    assert 0 < sum(row.attempts > 1 for row in report.rows.values()) <= 8


def test_a_site_that_stays_down_ends_the_execution_as_failed(cli, serve):
    site = serve({})
    site.stop()
    report = cli.crawl(*(f"{site.origin}/{n}" for n in range(100)), "--retries", "1")
    assert (report.code, set(report.verdicts.values()), len(report.rows)) == (
        1,
        {"connection"},
        100,
    )


def test_many_broken_pages_in_a_row_do_not_condemn_the_good_one(cli, serve):
    links = [f"/{n}" for n in range(30)]
    site = serve({"/": html("Home", *links, "/good"), "/good": html("Good"), "*": Says(status=500)})
    assert cli.crawl(site.url, "--retries", "0").counts == {"new": 2, "failed": 30}


def test_certificates_are_verified_unless_the_crawler_opts_out(cli, serve):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    site = serve(tree(1), host="127.0.0.1", tls=context)
    row = cli.crawl(site.url).rows["/"]
    assert (row.reason, row.error, site.log) == ("tls", "permanent", [])
    assert cli.crawl(site.url, "--no-verify-tls").counts == {"new": 1}
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    cli.env["SSL_CERT_FILE"] = str(cli.folder / "ca.pem")
    assert cli.crawl(site.url).counts == {"unchanged": 1}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_execution_that_started_in_public_cannot_reach_a_private_address(cli, serve, host):
    """As if the name had pointed at a public address when the execution started."""
    site = serve(tree(1), host="127.0.0.1")
    records = cli.backends.records
    spec = check_crawler([f"{host}:{site.port}"], {}, brand="default", name=cli.name)
    records.executions.start(records.crawlers.save(spec), retries=4, private_hosts=[])
    report = cli.report(cli.start("run", cli.name, "--json"))
    assert (report.verdicts, report.rows["/"].error, site.log) == (
        {"/": "private_address"},
        "permanent",
        [],
    )


def test_a_pipeline_that_raises_costs_one_page_and_the_execution_ends(cli, serve):
    (cli.folder / "mine.py").write_text(
        "from scrapy.exceptions import DropItem\n"
        "class Picky:\n"
        "    def process_item(self, item):\n"
        "        if item.url.endswith('/1'):\n"
        "            raise DropItem('no')\n"
        "        return item\n"
    )
    report = cli.crawl(serve(tree(3)).url, "-s", 'ITEM_PIPELINES={"mine.Picky": 5}')
    assert report.verdicts == {"/": "new", "/1": "internal", "/2": "new"}


def test_a_fragment_is_no_page_and_a_refresh_header_redirects(cli, serve):
    routes = {
        "/": html("Home", "/part", "/whole", "/refresh"),
        "/part": Says("Seven b", 206, headers={"Content-Range": "bytes 0-6/5000"}),
        "/whole": Says("Seven b", 206, headers={"Content-Range": "bytes 0-6/7"}),
        "/refresh": Says(html("Wait"), headers={"Refresh": "0; url=/target"}),
        "/target": html("Target"),
    }
    assert cli.crawl(serve(routes).url).verdicts == {
        **dict.fromkeys(["/", "/whole", "/target"], "new"),
        "/part": "http_206",
        "/refresh": "redirected",
    }
