"""A user's spider meets dropped connections, dead proxies, restarts and a database in use."""

import json

import pytest

from crawlerproj.core.model.errors import BadInput
from crawlerproj.stores.records.mongo_connection import open_database
from crawlerproj.stores.records.stored_format import COLLECTIONS
from tests.support.servers import free_port
from tests.support.site import Says, html

BUYER = """
import scrapy

class Buyer(scrapy.Spider):
    name = "buyer"
    custom_settings = {"RETRY_ENABLED": False}

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield {("a", 1): "A CSV feed takes such a key."}
        yield response.follow("/order", method="POST", body="one=lamp")
"""


def test_a_post_is_not_repeated_when_the_site_hangs_up(cli, serve):
    site = serve({"/": html("Shop"), "/order": Says(raw=[])})
    running = cli.start_spider(BUYER, "-a", f"url={site.url}", "-s", "LOG_LEVEL=CRITICAL")
    assert running.wait().code == 0 and site.fetched == ["/", "/order"]
    assert cli.items() == [{"('a', 1)": "A CSV feed takes such a key."}]


POOLED = """
import scrapy

class Pool:
    def __init__(self):
        self.dead = 6

    def process_request(self, request):
        self.dead -= 1
        request.meta["proxy"] = Pooled.ports[self.dead < 0]

class Pooled(scrapy.Spider):
    name = "pooled"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Pool: 610}}
    ports = PORTS
    start_urls = [f"http://127.0.0.1:1/{n}" for n in range(3)]

    def parse(self, response):
        yield {"url": response.url}
"""


def test_dead_proxies_of_a_pool_do_not_count_against_the_site(cli, serve):
    proxies = [f"http://127.0.0.1:{free_port()}", serve({"*": html("Page")}).origin]
    assert cli.start_spider(POOLED.replace("PORTS", repr(proxies))).wait().code == 0
    assert len(cli.items()) == 3


JOBS = """
import os, pathlib, signal, scrapy

class Jobs(scrapy.Spider):
    name = "jobs"

    async def start(self):
        self.jobs = pathlib.Path("jobs").read_text().split()
        self.crawler.signals.connect(self.next_job, scrapy.signals.spider_idle)
        yield {"from start": "always"}
        yield {"from start": self.jobs[0]}

    def next_job(self):
        job = self.jobs.pop(0) if self.jobs else None
        if job == "stop":
            os.kill(os.getpid(), signal.SIGINT)
        elif job:
            request = scrapy.Request(self.url, dont_filter=True, cb_kwargs={"job": job})
            self.crawler.engine.crawl(request)
        if job:
            raise scrapy.exceptions.DontCloseSpider

    def parse(self, response, job):
        yield {"job": job}
"""


def test_what_start_and_signals_give_only_after_a_restart_is_kept_too(cli, serve):
    site = serve({"/": html("Home")})
    for jobs in ("a stop", "b"):
        (cli.folder / "jobs").write_text(jobs)
        cli.start_spider(JOBS, "-a", f"url={site.url}", "-O", "all.json").wait()
    expected = [{"from start": each} for each in ("a", "always", "b")]
    expected += [{"job": "a"}, {"job": "b"}]
    assert sorted(cli.items(), key=str) == expected
    assert sorted(json.loads((cli.folder / "all.json").read_text()), key=str) == expected


def test_a_database_is_refused_if_another_program_uses_our_names(cli):
    ours = cli.backends.records._database
    assert set(ours.list_collection_names()) <= COLLECTIONS
    theirs = ours.client[cli.name]
    theirs.products.insert_one({})
    theirs.pages.insert_one({})
    uri = cli.backends._local_mongo.start().replace("/crawlerproj?", f"/{cli.name}?")
    with pytest.raises(BadInput, match="another program's data in pages,"):
        open_database(uri)
    assert sorted(theirs.list_collection_names()) == ["pages", "products"]
    theirs.pages.drop()
    open_database(uri).client.close()
