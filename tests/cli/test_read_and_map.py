import signal
import time
from datetime import UTC, datetime, timedelta

import pytest

from crawlerproj import Client
from crawlerproj.control.operations.mapping import delete_abandoned
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.stores.records.crawlers import TEMPORARY_BRAND
from tests.support.document_files import pdf
from tests.support.site import Says, html, moved, robots, tree

SUMS = "<title>Sums</title><p>A table holds very many rows.</p>"
RULES = "User-agent: *\nDisallow: /private\nContent-Signal: /essays/ ai-input=no"


def test_read_waits_for_a_busy_site_follows_a_cookie_gate_and_saves_nothing(lone_cli, serve):
    def gate(asked):
        if asked.nth == 1:
            return Says(status=429, headers={"Retry-After": "1"})
        return SUMS if "in=1" in str(asked.headers) else moved("/sums", **{"Set-Cookie": "in=1"})

    site = serve({"/": moved("/sums"), "/sums": gate})
    done = lone_cli.run("read", site.url)
    assert done.stdout == b"# Sums\n\nA table holds very many rows.\n", done.stderr
    assert [asked.path for asked in site.log] == ["/robots.txt", "/", *["/sums"] * 3]
    assert site.log[3].at - site.log[2].at >= 1
    assert not list(lone_cli.home.iterdir())


def test_read_gives_a_document_and_names_the_cause_of_each_failure(serve):
    routes = {
        "/robots.txt": robots(RULES),
        "/a.pdf": Says(pdf("Profits rose"), type="application/pdf"),
        "/to-private": moved("/private"),
        "/to-essay": moved("/essays/1"),
        "/loop": moved("/loop"),
        "/large": "<p>" + "word " * 2000,
        "/busy": Says(status=429, headers={"Retry-After": "600"}),
        "/soft": "<title>Page not found</title><h1>404 Page not found</h1>",
    }
    site, client = serve(routes), Client()
    assert client.read(site.origin + "/a.pdf")["markdown"] == "# Annual\n\nProfits rose"
    for path, cause in {
        "/to-private": "robots.txt line 2",
        "/to-essay": "ai-input=no",
        "/loop": "redirect_loop",
        "/large": "too_large",
        "/busy": "HTTP 429; the site asks for a wait",
        "/soft": "soft_404",
        "/gone": "HTTP 404",
    }.items():
        with pytest.raises(CrawlerprojError, match=cause):
            client.read(site.origin + path, rate=0, max_bytes=5000)
    assert not {"/private", "/essays/1"} & site.counts.keys()


def test_read_renders_a_shell_and_its_scripts_obey_robots(serve):
    script = 'fetch("/private").catch(() => { root.innerHTML = "<p>Made by a script.</p>" })'
    shell = '<title>App</title><div id="root"></div><script src="/app.js"></script>'
    site = serve(
        {"/robots.txt": robots(RULES), "/": shell, "/app.js": Says(script, type="text/javascript")}
    )
    assert Client().read(site.url, rate=0)["markdown"] == "# App\n\nMade by a script."
    assert "/private" not in site.counts


def test_map_lists_a_site_and_leaves_nothing_behind(cli, serve):
    site = serve({"/": html("Home", "/a", "/b", "/gone"), "/a": html("A"), "/b": html("B")})
    with Client(settings={"CRAWLERPROJ_HOME": str(cli.home)}) as client:
        found = client.map(site.url, rate=0, exclude="/b", sitemaps=False)
    assert found == [{"url": site.url, "title": "Home"}, {"url": site.url + "a", "title": "A"}]
    assert not cli.backends.records.crawlers.of_brand(TEMPORARY_BRAND)
    assert not list((cli.home / "content" / TEMPORARY_BRAND).rglob("*.gz"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_crawler_of_a_stopped_map_is_hidden_and_deleted(cli, serve, stop):
    site, crawlers = serve(tree(500)), cli.backends.records.crawlers
    running = cli.start("map", site.url, "--json")
    while "/1" not in site.counts:
        assert running.process.poll() is None, running.stderr
        time.sleep(0.05)
    delete_abandoned(cli.backends, datetime.now(UTC))
    (temporary,) = crawlers.of_brand(TEMPORARY_BRAND)
    assert temporary not in crawlers.of_brand(None)
    running.process.send_signal(stop)
    done = running.wait()
    if stop == signal.SIGINT:
        assert (done.code, done.json[0]["url"]) == (130, site.url)
    else:
        delete_abandoned(cli.backends, datetime.now(UTC) + timedelta(minutes=2))
    assert not crawlers.of_brand(TEMPORARY_BRAND)
