"""A request keeps the pace of the site and the address that it goes to, whoever sends it."""

import shutil

import pytest
from redis import Redis

from crawlerproj.stores.local.local_servers import LocalRedis
from tests.support.servers import wait_until
from tests.support.site import Says, html, most_open, moved, robots, too_early, tree

NAMES_ON_ONE_ADDRESS = """
import os, socket, scrapy
look_up = socket.getaddrinfo
socket.getaddrinfo = lambda name, *a, **k: look_up("HOST" if ".test" in name else name, *a, **k)

class Mine(scrapy.Spider):
    name = "mine"
    start_urls = [f"http://p{os.getpid()}-{n}.test:PORT/" for n in range(6)]
    def parse(self, response):
        yield {"url": response.url}
"""
FOLLOWS_REDIRECTS = """
import scrapy

class Mine(scrapy.Spider):
    name = "mine"
    start_urls = ["START"]
    def parse(self, response):
        yield {"url": response.url}
"""


def test_robots_txt_redirects_to_one_site_keep_its_pace(cli, serve):
    shared = serve({"*": Says("User-agent: *\nDisallow: /no", type="text/plain", after_s=0.05)})
    sites = [serve(tree(1) | {"/robots.txt": moved(f"{shared.origin}/{n}")}) for n in range(5)]
    urls = [site.url for site in sites]
    report = cli.crawl(*urls, "--rate", "4", "--connections", "1", "--no-sitemaps")
    assert (report.counts, len(shared.log), most_open(shared.log)) == ({"new": 5}, 5, 1)
    assert not too_early(shared.log[1:], 0.25, since=shared.log[0].until)
    assert shared.log[-1].at - shared.log[0].at > 0.75


def test_a_429_for_a_redirected_robots_txt_pauses_the_site_that_gave_it(cli, serve):
    refusal = Says(status=429, headers={"Retry-After": "3"})
    shared = serve({"*": lambda asked: refusal if asked.nth == 1 else robots("")})
    site = serve(tree(1) | {"/robots.txt": moved(shared.origin + "/r")})
    assert cli.crawl(site.url).counts == {"new": 1}
    assert shared.log[1].at - shared.log[0].until > 2.9


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_a_browsers_requests_keep_the_crawl_delay_of_a_third_party(cli, serve):
    script = Says("document.title += 'x'; app.innerHTML = '<p>Built</p>'", type="text/javascript")
    other = serve({"/robots.txt": robots("User-agent: *\nCrawl-delay: 1"), "*": script})
    shell = '<title></title><div id="app"></div><script src="{}/{}.js"></script>'
    sites = [serve({"/": shell.format(other.origin, n)}) for n in range(3)]
    report = cli.crawl(*(site.url for site in sites), "--render", "always", "--no-sitemaps")
    assert [row.title for row in cli.rows()] == ["x"] * 3, report.stderr
    assert not too_early(other.requests()[1:], 1, since=other.requests()[0].at + 0.5)


def test_two_processes_share_the_pace_of_an_address(cli, serve):
    site = serve({"/": html("Home")})
    source = NAMES_ON_ONE_ADDRESS.replace("HOST", site.host).replace("PORT", str(site.port))
    site.hold_after(0)
    runs = []
    for name in "ab":
        cli.name += name
        runs.append(cli.start_spider(source, "-a", "rate=1"))
    wait_until(lambda: len({r.headers["host"].split("-")[0] for r in site.log}) == 2, "both")
    site.release()
    assert [run.wait().code for run in runs] == [0, 0]
    # Four sites' worth is four requests a second. The first site was alone for a moment.
    assert len(site.log) == 24 and site.log[-1].at - site.log[0].at > 0.25 * 20


@pytest.mark.parametrize("how", ["crawl", "spider", "robots", "read"])
def test_the_target_of_a_redirect_with_retry_after_waits(cli, serve, how):
    target = serve({"*": html("Ready")})
    waits = moved(target.origin + "/ready", **{"Retry-After": "2"})
    site = serve({"/": html("Home"), "/robots.txt" if how == "robots" else "/": waits})
    if how == "spider":
        cli.start_spider(FOLLOWS_REDIRECTS.replace("START", site.url)).wait()
    elif how == "read":
        cli.run("read", site.url, "-s", "ALLOWED_NETWORKS=127.0.0.0/8")
    else:
        cli.crawl(site.url, "--no-sitemaps")
    asked = site.requests("/robots.txt" if how == "robots" else "/")[0]
    assert target.requests("/ready")[0].at - asked.until > 1.9


def test_other_pages_do_not_wait_for_a_redirect_and_too_long_a_wait_fails(cli, serve):
    site = serve(
        {
            "/": html("Home", "/soon", "/never", "/other"),
            "/soon": moved("/ready", **{"Retry-After": "2"}),
            "/never": moved("/late", **{"Retry-After": "7200"}),
            "*": html("Page"),
        }
    )
    report = cli.crawl(site.url, "--connections", "1")
    assert [request.path for request in site.requests()][-2:] == ["/other", "/ready"]
    assert report.rows["/never"].detail == "its redirect asks for a wait of 7,200 s"


def test_a_sites_pause_outlasts_redis_and_the_worker_that_was_refused(lone_cli, serve):
    cli, refusal = lone_cli, Says(status=429, headers={"Retry-After": "7200"})
    site = serve({"*": refusal})
    assert cli.crawl(site.url).verdicts == {"/": "http_429"}
    Redis.from_url(LocalRedis(cli.home).url).flushall()
    asked, cli.name = len(site.log), "another"
    assert cli.crawl(site.origin + "/other").verdicts == {"/other": "http_429"}
    assert len(site.log) == asked
