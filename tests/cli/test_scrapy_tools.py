"""Scrapy's commands for trying a spider work, keep the manners, and need no servers."""

import sys

import pytest

from tests.support.site import Says, html, moved, robots

SPIDER = '''
import scrapy

class Mine(scrapy.Spider):
    name = "mine"

    def parse(self, response):
        """
        @url URL
        @returns items 1 1
        """
        yield {"title": response.css("title::text").get()}
        yield from response.follow_all(css="a", callback=lambda page: {"title": "by a lambda"})
'''


@pytest.fixture
def scrapy(lone_cli):
    lone_cli.env["SCRAPY_SETTINGS_MODULE"] = "crawlerproj.settings"
    yield lambda *arguments: lone_cli.spawn(sys.executable, "-m", "scrapy", *arguments).wait()
    assert list(lone_cli.home.iterdir()) == []


def test_fetch_and_shell_follow_redirects_within_robots_txt_and_wait_after_a_429(scrapy, serve):
    def busy(asked):
        return Says("", 429, headers={"Retry-After": "1"}) if asked.nth == 1 else html("Here")

    rules = robots("User-agent: *\nDisallow: /secret")
    site = serve({"/": moved("/busy"), "/busy": busy, "/robots.txt": rules})
    assert b"<title>Here</title>" in scrapy("fetch", site.url).stdout
    refused, again = site.requests("/busy")
    assert again.at - refused.at > 0.98
    done = scrapy("shell", site.url + "secret", "-c", "response")
    assert done.stdout.strip() == b"None" and "Disallow: /secret" in done.stderr
    assert site.requests("/secret") == []


def test_shell_reads_a_file_and_view_opens_a_page(scrapy, lone_cli, serve):
    (lone_cli.folder / "saved.html").write_text(html("Saved"))
    title = "response.css('title::text').get()"
    assert scrapy("shell", "./saved.html", "-c", title).stdout.strip() == b"Saved"
    lone_cli.env["BROWSER"] = "echo"
    assert scrapy("view", serve({"/": html("Home")}).url).stdout.startswith(b"file://")


def test_genspider_parse_and_check(scrapy, lone_cli, serve):
    site = serve({"/": html("Home", "/a"), "/a": html("A")})
    assert scrapy("genspider", "shop", site.url).code == 0
    assert site.origin in (lone_cli.folder / "shop.py").read_text()
    (lone_cli.folder / "mine.py").write_text(SPIDER.replace("URL", site.url))
    mine = ("-s", "SPIDER_MODULES=mine")
    parsed = scrapy("parse", site.url, "--spider", "mine", "--depth", "2", *mine).stdout
    assert b"Home" in parsed and b"by a lambda" in parsed
    checked = scrapy("check", *mine)
    assert checked.code == 0 and "Ran 1 contract" in checked.stderr
