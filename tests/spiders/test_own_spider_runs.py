"""What a user's own spider gains here, and the few things that differ from stock Scrapy."""

import json
import signal
import time

import pytest
from redis import Redis

from crawlerproj.core.policy.urls import target_of
from crawlerproj.stores.local.local_servers import LocalRedis
from tests.support.servers import wait_until
from tests.support.site import Says, html, most_open, moved, robots, too_early, tree

WALKER = """
import scrapy

class Walker(scrapy.Spider):
    name = "walker"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield {"title": response.css("title::text").get()}
        yield from response.follow_all(css="a")
"""
QUICK_LEASE = ("-s", "LEASE_SECONDS=2")


def titles(cli):
    return sorted(item["title"] for item in cli.items())


def numbered(count):
    return sorted(f"Page {n}" for n in range(count))


@pytest.mark.long
def test_a_login_outlives_its_process_and_redis_and_no_worker_takes_over(lone_cli, serve):
    cli, pages = lone_cli, tree(30)

    def private(page):
        return lambda asked: page if asked.headers.get("cookie") == "id=s3cret" else Says("", 403)

    routes = {path: private(page) for path, page in pages.items()}
    site = serve(routes | {"/login": moved("/", **{"Set-Cookie": "id=s3cret"})})
    source = WALKER.replace(
        "scrapy.Request(self.url)",
        'scrapy.Request(self.url + "login", method="POST", body="password=s3cret")',
    )
    command = (
        source,
        "-a",
        f"url={site.url}",
        "-s",
        "FLUSH_SECONDS=0.1",
        "-o",
        "log.jl",
        *QUICK_LEASE,
    )
    site.hold_after(8)
    first = cli.start_spider(*command)
    wait_until(lambda: len(site.log) > 8 and len(cli.rows()) > 3, "some pages are recorded")
    first.close()
    site.release()
    asked = len(site.log)

    cli.start("worker", "--no-process")
    database = cli.backends.records._database
    database.executions.update_many({}, {"$set": {"reserved_until": None}})
    wait_until(lambda: cli.executions(cli.name)[0].state == "paused", "the death is noticed")
    assert len(site.log) == asked
    for verb in ("run", "resume"):
        refusal = cli.run(verb, cli.name)
        assert refusal.code == 1 and "needs the code of the spider walker" in refusal.stderr
    other = cli.start_spider(source, "-a", "url=http://127.0.0.1:1/").wait()
    assert other.code == 2 and "with other values of url" in other.stderr
    for name in ("crawlers", "executions", "spider_requests", "spider_cookies", "rows"):
        assert "s3cret" not in str(list(database[name].find()))

    Redis.from_url(LocalRedis(cli.home).url).flushall()
    assert cli.start_spider(*command).wait().code == 0
    assert titles(cli) == numbered(30) and len(site.requests("/login")) == 1
    appended = (cli.folder / "log.jl").read_text().splitlines()
    assert {json.loads(line)["title"] for line in appended} == set(numbered(30))


FILES = """
import scrapy

class Files(scrapy.Spider):
    name = "files"
    custom_settings = {
        "ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}, "FILES_STORE": "files"
    }

    async def start(self):
        for url in self.urls.split():
            yield scrapy.Request(url)

    def parse(self, response):
        shared = self.urls.split()[0]
        yield {"file_urls": [f"{shared}file?{response.url}{n}" for n in "ab"] + [shared + "no"]}
        yield from response.follow_all(css="a")
"""


def test_two_processes_and_their_media_pipelines_keep_one_pace(cli, serve):
    slow = Says("A file", after_s=0.08)
    shared = serve(tree(5) | {"*": slow, "/robots.txt": robots("User-agent: *\nDisallow: /no")})
    other = serve(tree(5))
    command = (FILES, "-a", f"urls={shared.url} {other.url}", "-a", "rate=30")
    since = time.monotonic()
    both = [cli.start_spider(*command), cli.start_spider(*command)]
    assert [process.wait().code for process in both] == [0, 0]
    assert [len(item["files"]) for item in cli.items()] == [2] * 10
    assert len(shared.requests()) == len(set(shared.fetched)) == 25
    assert most_open(shared.log) <= 2 and too_early(shared.log, 1 / 30, since=since) == []
    assert [execution.state for execution in cli.executions(cli.name)] == ["finished"]


def test_an_interrupt_pauses_and_a_pause_or_cancel_stops_the_process(cli, serve):
    site = serve(tree(400, after_s=0.05))

    def stopped_by(action):
        before, running = (
            len(site.log),
            cli.start_spider(WALKER, "-a", f"url={site.url}", "-O", "all.json"),
        )
        wait_until(lambda: len(site.log) > before + 5, "it is under way")
        action(running)
        return running.wait().code, cli.executions(cli.name)[-1].state

    assert stopped_by(lambda r: r.process.send_signal(signal.SIGINT)) == (130, "paused")
    assert stopped_by(lambda _: cli.run("pause", cli.name))[1] == "paused"
    assert stopped_by(lambda _: cli.run("cancel", cli.name)) == (1, "cancelled")
    assert len(site.requests()) == len(set(site.fetched)) == len(cli.items())
    feed = json.loads((cli.folder / "all.json").read_text())
    assert sorted(item["title"] for item in feed) == titles(cli)


REFUSED = """import scrapy

class Refused(scrapy.Spider):
    name = "refused"

    async def start(self):
        yield scrapy.Request(self.url)
        yield scrapy.Request(self.url + "start", lambda response: None)

    def parse(self, response):
        yield from self.deeper(response)
        yield response.follow("/large", meta={"page": "x" * 2_000_000})
        yield response.follow("/fine", self.returned)

    def deeper(self, response):
        yield response.follow("/object", cb_kwargs={"parts": [response]})

    def returned(self, response):
        return [response.follow("/returned", meta={"loader": object()})]
"""


def test_a_request_that_cannot_be_saved_is_refused_with_its_line_and_key(cli, serve):
    site = serve({"*": html("Page")})
    done = cli.start_spider(REFUSED, "-a", f"url={site.url}").wait()
    details = {target_of(row.url): row.detail for row in cli.rows() if row.reason == "unstorable"}
    assert {path: detail.split(" ")[:3] for path, detail in details.items()} == {
        "/start": ["mine.py:8:", "its", "callback"],
        "/object": ["mine.py:16:", "its", "cb_kwargs['parts'][0]"],
        "/large": ["mine.py:12:", "its", "meta['page']"],
        "/returned": ["mine.py:18:", "its", "meta['loader']"],
    }
    assert site.fetched == ["/", "/fine"] and all(text in done.stderr for text in details.values())


LURED = """
import scrapy
from scrapy.http import HtmlResponse

PUBLIC = "http://1.1.1.1/"

class Answer:
    \"\"\"Stands in for a public site, so that nothing leaves this machine.\"\"\"

    def process_request(self, request):
        if request.url.startswith(PUBLIC):
            return HtmlResponse(request.url, body=b"<p>")

class Lured(scrapy.Spider):
    name = "lured"
    start_urls = [PUBLIC, "data:,from the start"]
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Answer: 1}}

    async def parse(self, response):
        if response.url != PUBLIC:
            yield {"read": response.text}
            return
        for url in (self.inner, "file://" + __file__, "data:,from a page"):
            yield scrapy.Request(url, errback=self.failed)
        try:
            await self.crawler.engine.download_async(scrapy.Request(self.inner + "inline"))
        except Exception as error:
            yield {"read": type(error).__name__}

    def failed(self, failure):
        yield {"read": failure.type.__name__}
"""


def test_a_public_page_leads_to_no_private_address_and_no_file(cli, serve):
    inner = serve({"*": "inside"})
    cli.start_spider(LURED, "-a", f"inner={inner.url}").wait()
    assert inner.log == [] and sorted(item["read"] for item in cli.items()) == [
        *("NotSupported", "RequestRefused", "RequestRefused", "from a page", "from the start")
    ]
    cli.start_spider(
        LURED, "-a", f"inner={inner.url}", "-s", f"ALLOWED_NETWORKS={inner.host}"
    ).wait()
    assert inner.fetched == ["/", "/inline"]


ENDLESS = """
import itertools, scrapy

class Endless(scrapy.Spider):
    name = "endless"

    def __init__(self, url, connections, **rest):
        self.url, self.step = url, int(connections)

    async def start(self):
        for n in itertools.count(0, self.step):
            yield scrapy.Request(f"{self.url}{n}")

    def parse(self, response):
        yield {"title": response.url}
"""


def test_an_endless_start_stops_at_max_pages_and_the_spider_keeps_its_arguments(cli, serve):
    site = serve({"*": html("Page")})
    arguments = ("-a", f"url={site.url}", "-a", "connections=500", "-a", "max_pages=3")
    assert cli.start_spider(ENDLESS, *arguments).wait().code == 0
    (execution,) = cli.executions(cli.name)
    assert (execution.state, execution.stop_reason) == ("finished", "max_pages")
    assert site.fetched == ["/0", "/1000", "/500"] and execution.crawler.options.connections == 2


def test_a_second_run_has_its_own_items_and_stores_only_changed_pages(cli, serve):
    site = serve(tree(3))
    cli.start_spider(WALKER, "-a", f"url={site.url}").wait()
    site.routes["/1"] = html("Edited")
    cli.start_spider(WALKER, "-a", f"url={site.url}", "-a", "process=1").wait()
    assert titles(cli) == ["Edited", "Page 0", "Page 2"]
    assert [row.outcome for row in cli.rows()] == ["unchanged", "changed", "unchanged"]
    hit = cli.run("search", cli.name, "Edited", "--json").json[0]
    assert (hit["url"], hit["title"]) == (site.url + "1", "Edited")


EXTENDED = """
from crawlerproj.spiders import sub_pages

class Prices(sub_pages.SubPagesSpider):
    name = "prices"

    def parse_page(self, response):
        title = response.css("title::text").get()
        yield {"title": title + self.mark}
        if title == "Lamp":
            yield response.follow("/api", self.price, cb_kwargs={"title": title})

    def price(self, response, title):
        yield {"title": f"{title} costs {response.json()}"}
"""


def test_the_items_of_parse_page_last_until_their_page_changes_or_goes(cli, serve):
    home = Says(html("Home", "/a", "/b", "/c"), headers={"Set-Cookie": "id=1"})
    price = lambda asked: Says(asked.headers["cookie"][-1], type="application/json")  # noqa: E731
    routes = {"/": home, "/a": html("Lamp"), "/b": html("Desk"), "/c": html("Bed")}
    site = serve(routes | {"/api": moved("/price"), "/price": price})
    command = (EXTENDED, "-a", f"url={site.url}", "-a", "mark=!", "-a", "process=0", "-O", "o.jl")
    assert cli.start_spider(*command).wait().code == 0
    assert titles(cli) == ["Bed!", "Desk!", "Home!", "Lamp costs 1", "Lamp!"]

    site.routes["/a"] = html("Chair")
    del site.routes["/b"]
    assert cli.start_spider(*command).wait().code == 0
    assert titles(cli) == ["Bed!", "Chair!", "Home!"]
    assert json.loads((cli.folder / "o.jl").read_text()) == {"title": "Chair!"}
    assert "belongs to the Scrapy spider prices" in cli.start_crawl(site.url).wait().stderr
    detached = cli.start_spider(*command, "-a", "detach=1").wait()
    assert detached.code == 2 and "detach needs standing workers" in detached.stderr
