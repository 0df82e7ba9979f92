"""Scrapy's own settings take effect in real crawls."""

import gzip
import json
import re
import shutil
import ssl
import sys

import pytest
import trustme

from tests.support.fetching import presenting
from tests.support.site import Says, html, moved, robots, tree

WARNING = "These do not apply as given"
STOCK_HANDLER = {"http": "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"}
WALKER = """
import scrapy

class Walker(scrapy.Spider):
    name = "walker"

    async def start(self):
        yield scrapy.Request(self.url, meta={"dont_obey_robotstxt": True})

    def parse(self, response):
        yield {"size": len(response.body)}
        if response.body.startswith(b"<"):
            yield from response.follow_all(css="a")
"""


def given(**settings):
    as_text = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in settings.items()}
    return [word for name, value in as_text.items() for word in ("-s", f"{name}={value}")]


def stat(log, name):
    found = re.search(rf"'{re.escape(name)}': '?([\w.]+)", log)
    return found and found[1]


def test_a_built_in_spider_obeys_them(cli, serve):
    long = "/" + "x" * 60
    home = html("Home", "/a", "/ours", "/theirs", "/all", "/old", "/down", "/big", "/cut", long)
    groups = {"crawlerproj": "/ours", "acmebot": "/theirs", "*": "/all"}
    site = serve(
        {
            "/robots.txt": robots(
                "".join(f"User-agent: {a}\nDisallow: {p}\n" for a, p in groups.items())
            ),
            "/": Says(home, headers={"Set-Cookie": "id=1"}),
            "/a": html("A", "/deep"),
            "/all": html("All"),
            "/old": moved("/a"),
            "/down": Says(status=500),
            "/big": "x" * 5000,
            "/cut": Says(raw=[b"?" * 9]),
        }
    )
    agent = "Mozilla/5.0 (compatible; AcmeBot/2)"
    report = cli.crawl(
        *(site.url, "--no-sitemaps", "--timeout", "20"),
        *given(USER_AGENT=agent, DEFAULT_REQUEST_HEADERS={"Accept-Language": "de"}),
        *given(DEPTH_LIMIT=1, URLLENGTH_LIMIT=60, DOWNLOAD_MAXSIZE=4000, DOWNLOAD_WARNSIZE=300),
        *given(RETRY_ENABLED=0, REDIRECT_ENABLED=0, COOKIES_ENABLED=0, COMPRESSION_ENABLED=0),
        *given(HTTPAUTH_USER="ada", HTTPAUTH_PASS="s3cret", HTTPAUTH_DOMAIN=""),
        *given(AUTOTHROTTLE_ENABLED=1, AUTOTHROTTLE_START_DELAY=0, AUTOTHROTTLE_DEBUG=1),
        *given(ROBOTSTXT_OBEY=0, DOWNLOAD_TIMEOUT=9, LOG_LEVEL="INFO"),
    )
    assert report.verdicts == {
        **dict.fromkeys(["/", "/a", "/all"], "new"),
        **dict.fromkeys(["/ours", "/theirs"], "robots"),
        "/old": "http_302",
        "/down": "http_500",
        "/big": "too_large",
        "/cut": "connection",
        long: "ignored",
    }
    assert len(site.requests("/down")) == 1
    for asked in site.log:
        del asked.headers["host"], asked.headers["accept"]
        sent = {
            "user-agent": agent,
            "accept-language": "de",
            "authorization": "Basic YWRhOnMzY3JldA==",
        }
        assert asked.headers == sent
    log = report.stderr
    assert log.count(WARNING) == 1 and "DOWNLOAD_WARNSIZE." in log and "| latency:" in log
    assert re.findall(r"^  ([A-Z_]+): ", log, re.MULTILINE) == [
        "DOWNLOAD_TIMEOUT",
        "ROBOTSTXT_OBEY",
    ]
    assert stat(log, "downloader/request_count") == str(len(site.log))
    assert stat(log, "downloader/response_status_count/500") == "1"
    assert stat(log, "downloader/exception_count") == "2"
    assert stat(log, "item_scraped_count") == "10"


def test_a_saved_crawler_and_a_detached_crawl_warn_of_what_they_leave_out(cli, serve):
    site = serve(tree(3, branches=1))
    first = cli.crawl(site.url, *given(DEPTH_LIMIT=1))
    assert first.counts == {"new": 2} and WARNING not in first.stderr
    again = cli.report(cli.start("run", cli.name, "--json", *given(DEPTH_LIMIT=2)))
    assert "DEPTH_LIMIT: the crawler's option `max_depth` is 1." in again.stderr
    detached = cli.run("run", cli.name, "--detach", *given(USER_AGENT="acmebot", LOG_LEVEL="INFO"))
    cli.run("cancel", cli.name)
    assert "\n  USER_AGENT: the crawl is detached" in detached.stderr


def test_the_cache_serves_a_second_crawl_but_keeps_no_failure(cli, serve):
    def flaky(asked):
        return Says(status=500) if asked.nth == 1 else html("Flaky")

    home = Says(html("Home", "/flaky"), headers={"ETag": '"1"'})
    site = serve({"/": home, "/flaky": home})
    cli.crawl(site.url, "--no-sitemaps", "--max-depth", "0")
    site.routes["/flaky"] = flaky
    cached = (
        site.url,
        "--no-sitemaps",
        *given(HTTPCACHE_ENABLED=1, HTTPCACHE_DIR=cli.folder / "c"),
    )
    assert cli.crawl(*cached).counts == {"unchanged": 1, "new": 1}
    assert not any("if-none-match" in asked.headers for asked in site.log)
    site.log.clear()
    offline = cli.crawl(*cached, site.url + "other", *given(HTTPCACHE_IGNORE_MISSING=1))
    assert offline.verdicts == {"/": "unchanged", "/flaky": "unchanged", "/other": "ignored"}
    assert site.log == []


def test_a_failure_that_a_middleware_makes_up_is_not_retried_for_ever(cli, serve):
    (cli.folder / "mine.py").write_text(
        "from scrapy.http import Response\n"
        "class Down:\n"
        "    def process_request(self, request):\n"
        "        return Response(request.url, 500) if request.url.endswith('/') else None\n"
    )
    mine = given(DOWNLOADER_MIDDLEWARES={"mine.Down": 800})
    report = cli.crawl(serve({}).url, "--no-sitemaps", "--retries", "0", *mine)
    assert report.verdicts == {"/": "http_500"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
@pytest.mark.long
def test_the_browser_has_the_user_agent_and_the_headers(cli, serve):
    script = "fetch('/data').then(() => document.title = navigator.userAgent)"
    site = serve({"/": f"<title>Shell</title><script>{script}</script>", "/data": "1"})
    headers = given(USER_AGENT="acmebot/2", DEFAULT_REQUEST_HEADERS={"Accept-Language": "de"})
    report = cli.crawl(site.url, "--render", "always", *headers)
    assert report.rows["/"].title == "acmebot/2" and site.requests("/data")
    sent = {(asked.headers["user-agent"], asked.headers["accept-language"]) for asked in site.log}
    assert sent == {("acmebot/2", "de")}


def test_connections_keep_the_tls_limits_and_the_bind_address(cli, serve):
    context = presenting(trustme.CA().issue_cert("other.test"))
    context.maximum_version, peers = ssl.TLSVersion.TLSv1_2, set()
    context.sni_callback = lambda connection, *_: peers.add(connection.getpeername()[0])
    url = serve({"/": html("Home")}, tls=context).url
    usual = (url, *given(DOWNLOAD_VERIFY_CERTIFICATES=0, DOWNLOAD_BIND_ADDRESS="127.0.0.9"))
    assert cli.crawl(*usual).verdicts == {"/": "new"} and peers == {"127.0.0.9"}
    assert cli.crawl(*usual, *given(DOWNLOAD_TLS_MIN_VERSION="TLSv1.3")).verdicts == {"/": "tls"}


def test_a_handler_that_would_pass_the_proxy_by_is_refused(cli, serve):
    site, proxy = serve({}), serve({})
    settings = given(PROXY_URL=proxy.origin, DOWNLOAD_HANDLERS=STOCK_HANDLER)
    done = cli.start_spider(WALKER, "-a", f"url={site.url}", *settings).wait()
    assert done.code == 2 and "pass PROXY_URL by" in done.stderr
    assert (site.log, proxy.log, cli.executions(cli.name)) == ([], [], [])


def test_another_project_crawls_through_the_proxy(cli, serve):
    site, proxy = serve({}), serve({"*": html("Home")})
    (cli.folder / "theirs.py").write_text('ADDONS = {"crawlerproj.Addon": 0}')
    cli.env |= {"SCRAPY_SETTINGS_MODULE": "theirs", "PROXY_URL": proxy.origin}
    cli.env["PYTHONPATH"] += f":{cli.folder}"
    done = cli.spawn(sys.executable, "-m", "scrapy", "fetch", site.url).wait()
    assert b"Home" in done.stdout and site.log == [] and WARNING not in done.stderr


def test_another_handler_gets_the_middlewares_that_it_needs(cli, serve):
    packed = Says(gzip.compress(html("Packed").encode()), headers={"Content-Encoding": "gzip"})
    site = serve({"/": packed})
    report = cli.crawl(site.url, *given(DOWNLOAD_HANDLERS=STOCK_HANDLER, LOG_LEVEL="DEBUG"))
    assert report.rows["/"].title == "Packed" and "lacks the address rule" in report.stderr
    assert all(asked.headers["user-agent"].startswith("crawlerproj/") for asked in site.log)
    assert "[pymongo.command]" not in report.stderr


def test_an_own_spider_runs_without_limits_compression_and_its_scheduler(cli, serve):
    packed = gzip.compress(b"x" * 999)
    rules = robots("User-agent: acmebot\nDisallow: /secret")
    routes = {"/robots.txt": rules, "/packed": Says(packed, headers={"Content-Encoding": "gzip"})}
    site = serve(routes | {"/": html("Home", "/packed", "/secret")})
    no_limits = ["CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN", "DOWNLOAD_TIMEOUT"]
    done = cli.start_spider(
        *(WALKER, "-a", f"url={site.url}", *given(**dict.fromkeys(no_limits, 0))),
        *given(DOWNLOAD_DELAY=0.01, COMPRESSION_ENABLED=0, ROBOTSTXT_USER_AGENT="acmebot"),
        *given(SCHEDULER="scrapy_redis.scheduler.Scheduler", TWISTED_REACTOR_ENABLED=0),
    ).wait()
    assert done.code == 0 and site.fetched == ["/", "/packed"]
    assert {"size": len(packed)} in cli.items()
    assert set(re.findall(r"^  ([A-Z_]+): ", done.stderr, re.MULTILINE)) == {
        *no_limits,
        "SCHEDULER",
    }
    assert 'meta["dont_obey_robotstxt"] does not apply' in done.stderr


def test_parse_page_has_the_usual_statistics(cli, serve):
    source = (
        "from crawlerproj.spiders import sub_pages\n"
        "class Mine(sub_pages.SubPagesSpider):\n"
        "    name = 'mine'\n"
        "    def parse_page(self, response):\n"
        "        yield {'url': response.url}\n"
    )
    site = serve(tree(3, branches=1))
    arguments = ("-a", f"url={site.url}", "-a", "process=0", *given(DEPTH_LIMIT=1))
    log = cli.start_spider(source, *arguments).wait().stderr
    assert stat(log, "item_scraped_count") == "2" and WARNING not in log
    assert stat(log, "downloader/request_count") == str(len(site.log))


def test_a_recrawl_that_is_closed_early_ends_well_and_removes_no_page(cli, serve):
    site = serve(tree(30, branches=1))
    cli.crawl(site.url)
    early = given(CLOSESPIDER_PAGECOUNT=3)
    report = cli.crawl(site.url, *early)
    assert (report.code, report.summary["stop_reason"]) == (0, "closespider_pagecount")
    assert set(report.counts) == {"unchanged"} and len(report.rows) < 30
    arguments = (f"url={site.url}", f"crawler_name={cli.name}", "rate=0", "process=0")
    spider = ("crawl", "sub_pages", *(word for each in arguments for word in ("-a", each)))
    done = cli.start_scrapy(*spider, *given(CLOSESPIDER_ITEMCOUNT=2)).wait()
    assert (done.code, stat(done.stderr, "finish_reason")) == (0, "closespider_itemcount")
    assert cli.crawl(site.url).counts == {"unchanged": 30}


def test_an_own_spider_that_is_closed_early_ends_well(cli, serve):
    url = serve(tree(30, branches=1)).url
    done = cli.start_spider(WALKER, "-a", f"url={url}", *given(CLOSESPIDER_ITEMCOUNT=2)).wait()
    (execution,) = cli.executions(cli.name)
    assert (done.code, execution.state) == (0, "finished")
    assert execution.stop_reason == "closespider_itemcount" and 2 <= len(cli.items()) < 30


def test_a_worker_that_is_closed_early_leaves_the_rest_to_the_next(lone_cli, serve):
    cli, site = lone_cli, serve(tree(20, branches=1))
    cli.submit(cli.name, site.url)
    done = cli.run("worker", "--no-process", *given(CLOSESPIDER_PAGECOUNT=3, RETRY_TIMES=1))
    assert done.code == 0 and len(site.fetched) < 20
    assert "RETRY_TIMES: each crawler's option `retries` applies." in done.stderr
    cli.start("worker", "--no-process")
    assert cli.wait(cli.name).counts == {"new": 20} and len(site.fetched) == 20
