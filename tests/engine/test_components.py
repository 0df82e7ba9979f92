"""Scrapy components and settings that users add work as they would in any project."""

import json

from tests.support.site import Says, html, too_early, tree

COMPONENTS = """
import collections, json
from scrapy import signals

class Downloading:
    async def process_request(self, request):
        request.headers["X-Mine"] = "yes"

    def process_response(self, request, response):
        if request.url.endswith("/odd"):
            return "no response"
        return response.replace(body=response.body.replace(b"Home", b"Mine"))

    def process_exception(self, request, exception):
        seen["exceptions"] += request.url.endswith("/broken")

class Spidering:
    async def process_spider_output(self, response, result):
        async for item in result:
            seen["items"] += 1
            yield item

class Listening:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.stats = crawler.stats
        crawler.signals.connect(self.downloaded, signals.response_downloaded)
        crawler.signals.connect(self.scraped, signals.item_scraped)
        crawler.signals.connect(self.closed, signals.spider_closed)
        return self

    def downloaded(self, response):
        seen["downloaded"] += 1

    def scraped(self, item):
        seen["scraped"] += 1

    def closed(self):
        for name in ("item_scraped_count", "response_received_count"):
            seen[name] = self.stats.get_value(name)
        with open("seen.json", "w") as file:
            json.dump(seen, file)

seen = collections.Counter()
"""


def test_middlewares_signals_and_stats(cli, serve):
    (cli.folder / "mine.py").write_text(COMPONENTS)
    routes = {"/": html("Home", "/odd", "/broken"), "/odd": "Odd", "/broken": Says(raw=[b"?" * 9])}
    site = serve(routes)
    report = cli.crawl(
        *(site.url, "--no-sitemaps", "--retries", "0"),
        *("-s", 'DOWNLOADER_MIDDLEWARES={"mine.Downloading": 800}'),
        *("-s", 'SPIDER_MIDDLEWARES={"mine.Spidering": 1}'),
        *("-s", 'EXTENSIONS={"mine.Listening": 1}'),
    )
    assert report.verdicts == {"/": "new", "/odd": "internal", "/broken": "connection"}
    assert report.rows["/"].title == "Mine" and "mine.Downloading.process_response" in report.stderr
    assert {asked.headers["x-mine"] for asked in site.log} == {"yes"}
    seen = json.loads((cli.folder / "seen.json").read_text())
    assert seen.pop("exceptions") >= 1
    assert seen == {
        "items": 1,
        "downloaded": 3,  # This includes robots.txt.
        "response_received_count": 2,  # As in any Scrapy project, it leaves out /odd.
        **dict.fromkeys(["scraped", "item_scraped_count"], 3),
    }


def test_items_are_counted_once_with_scrapys_own_statistics(cli, serve):
    (cli.folder / "mine.py").write_text(COMPONENTS)
    extensions = {
        "mine.Listening": 1,
        "crawlerproj.engine.core_stats.CoreStats": None,
        "scrapy.extensions.corestats.CoreStats": 0,
    }
    cli.crawl(serve({"/": "Home"}).url, "-s", f"EXTENSIONS={json.dumps(extensions)}")
    assert json.loads((cli.folder / "seen.json").read_text())["item_scraped_count"] == 1


def test_scrapys_own_delay_slows_a_crawl_further(cli, serve):
    site = serve(tree(3))
    report = cli.crawl(site.url, "-s", "DOWNLOAD_DELAY=0.2", "-s", "DOWNLOAD_DELAY_JITTER=0")
    assert report.counts == {"new": 3}
    # The first page is requested only after robots.txt has arrived.
    assert too_early(site.log[1:], 0.2, since=site.log[0].at) == []
