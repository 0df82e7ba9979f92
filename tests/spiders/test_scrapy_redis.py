import json
import subprocess

import pytest
from redis import Redis

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.frontier.start_url_queue import Form, StartUrlQueue
from crawlerproj.stores.local.local_servers import LocalRedis
from crawlerproj.stores.local.programs import find_or_install
from tests.support.proxy import Proxy
from tests.support.servers import free_port, listens, wait_until
from tests.support.site import Says, html, moved, robots, tree

IDLE = ("-s", "MAX_IDLE_TIME_BEFORE_CLOSE=1")


def message(url, fields=(), **meta):
    return json.dumps({"url": url, "meta": {"rate": 0, **meta}, **dict(fields)})


def ended(cli):
    return cli.backends.records._database.executions.count_documents({"ended_at": {"$ne": None}})


def replica_of(cli, key):
    """Return a function that sets the queue back to this moment, as a late replica would."""
    redis = Redis.from_url(cli.backends.redis.url)
    StartUrlQueue(cli.backends.redis, key, Form.LIST).peek(1)
    dumps = {name: redis.dump(name) for name in (key, f"crawlerproj:removed-messages:{key}")}

    def fail_over():
        with redis.pipeline() as together:
            for name, dump in dumps.items():
                together.restore(name, 0, dump, replace=True)
            together.execute()

    return fail_over


def test_messages_start_executions_while_busy_and_a_bad_one_costs_no_other(lone_cli, serve):
    cli, busy, site = (
        lone_cli,
        serve(tree(9000, after_s=0.05)),
        serve({"*": html("Page", "/other")}),
    )
    cli.submit("busy", busy.url)
    worker = cli.start_scrapy("crawl", "worker")
    wait_until(lambda: len(busy.log) > 10, "it is busy")
    bad = [
        b"\xff\xfe",
        "{not json",
        '{"meta": {"password": "s3cret"}}',
        "ada:s3cret@127.0.0.1/x",
        "ftp://ada:s3cret@127.0.0.1/",
        json.dumps({"url": site.url, "method": "FETCH", "pin": "4711-0815"}),
        json.dumps({"url": site.url, "form": {"nested": 1}}),
        message(site.url, proxy="socks5://ada:s3cret@127.0.0.1"),
        message(site.url, download_timeout="long"),
        message(site.url, max_page=1),
        message(site.url, crawler_name="busy"),
    ]
    good = [
        site.origin + "/p?id=1",
        site.origin + "/p?id=2",
        message(site.origin + "/x", crawler_name="named", strategy="all", **{"job-id": "7"}),
    ]
    redis = Redis.from_url(LocalRedis(cli.home).url)
    redis.lpush("worker:start_urls", good[0], *bad, *good[1:])
    wait_until(lambda: not redis.exists("worker:start_urls"), "all are read")

    assert cli.wait("named").verdicts == {"/x": "new", "/other": "new"}
    wait_until(lambda: site.fetched == ["/other", "/p?id=1", "/p?id=2", "/x"], "all are fetched")
    rejected = redis.lrange("worker:start_urls:rejected", 0, -1)
    assert len(rejected) == len(bad) == worker.stderr.count("Set aside")
    assert "did you mean max_pages" in worker.stderr and "s3cret" not in worker.stderr + str(
        rejected
    )
    assert "4711-0815" not in worker.stderr
    assert cli.backends.records.crawlers.get("default", "busy").first_url == busy.url


JOB_HEADER = """
class JobHeader:
    def process_request(self, request):
        request.headers["X-Job"] = request.meta.get("job", "none")
"""


def test_a_message_keeps_its_method_form_and_meta(lone_cli, serve, request):
    cli, proxy = lone_cli, Proxy()
    request.addfinalizer(proxy.stop)
    answer = Says(html("Answer", "/linked"), headers={"ETag": '"1"'})
    site = serve(
        {
            "/old": moved("/form", 307),
            "/form": lambda asked: moved("/form", 303) if asked.body else html("Thanks"),
            "/robots.txt": robots("User-agent: *\nDisallow: /linked"),
            "*": answer,
        }
    )
    proxied = serve(tree(3), host="127.0.0.1")
    (cli.folder / "job_header.py").write_text(JOB_HEADER)
    cli.env["PYTHONPATH"] += f":{cli.folder}"
    redis = Redis.from_url(LocalRedis(cli.home).start())
    reserved = {"crawlerproj_fetch": 1, "dont_obey_robotstxt": True}
    search = message(site.origin + "/search", {"method": "post", "q": "s3cret é"}, **reserved)
    redis.rpush(
        "worker:start_urls",
        search,
        message(site.origin + "/search", {"method": "POST", "q": ["b", 2]}),
        message(site.origin + "/find", {"q": "a b"}, job="1"),
        message(site.origin + "/find", {"q": "a b"}, job="2"),
        message(site.origin + "/old", {"method": "POST", "a": "1"}, strategy="all"),
        message(proxied.url, proxy=proxy.url, job="s3cret"),
    )
    middlewares = 'DOWNLOADER_MIDDLEWARES={"job_header.JobHeader": 50}'
    worker = cli.start_scrapy("crawl", "worker", "-a", "process=0", "-s", middlewares)
    wait_until(lambda: ended(cli) == 6, "all have run")
    redis.rpush("worker:start_urls", search)
    wait_until(lambda: ended(cli) == 7, "it has run again")

    assert sorted((r.path, r.method, r.body, r.headers["x-job"]) for r in site.requests()) == [
        ("/find?q=a+b", "GET", b"", "1"),
        ("/find?q=a+b", "GET", b"", "2"),
        ("/form", "GET", b"", "none"),
        ("/form", "POST", b"a=1", "none"),
        ("/old", "POST", b"a=1", "none"),
        ("/search", "POST", b"q=b&q=2", "none"),
        *[("/search", "POST", b"q=s3cret+%C3%A9", "none")] * 2,
    ]
    last = site.requests("/search")[-1].headers
    assert "if-none-match" not in last and "form-urlencoded" in last["content-type"]
    assert len(proxy.asked) == len(proxied.log) == 5
    assert {r.headers["x-job"] for r in proxied.log} == {"s3cret"}
    database = cli.backends.records._database
    stored = [list(database[name].find()) for name in database.list_collection_names()]
    assert "s3cret" not in str(stored) + worker.stderr


def test_a_message_runs_once_across_a_failover_and_again_when_pushed_again(lone_cli, serve):
    cli, site, key = lone_cli, serve(tree(1)), "worker:start_urls"
    redis = Redis.from_url(LocalRedis(cli.home).start())
    text = message(site.url, crawler_name="once")
    redis.rpush(key, text, text)  # The second one joins the execution of the first.
    fail_over = replica_of(cli, key)
    cli.start_scrapy("crawl", "worker", "-a", "process=0")
    wait_until(lambda: ended(cli) == 1, "it has run")
    fail_over()
    wait_until(lambda: not redis.exists(key), "they are removed again")
    assert len(cli.executions("once")) == 1
    redis.rpush(key, text)
    wait_until(lambda: ended(cli) == 2, "it has run again")
    redis.flushall()
    redis.rpush(key, text)
    wait_until(lambda: ended(cli) == 3, "it has run in the empty Redis")


def test_a_frozen_reader_cannot_remove_a_later_equal_message(cli):
    redis = Redis.from_url(cli.backends.redis.url)
    queue = StartUrlQueue(cli.backends.redis, cli.name, Form.LIST)
    redis.rpush(cli.name, "same", "same")
    first = queue.peek(1)
    for _ in range(2):
        queue.remove(first, {})
    second = queue.peek(9)
    queue.remove(second, {})
    assert queue.peek(9) == []
    redis.rpush(cli.name, "same")
    queue.remove(first, {})
    assert len({message.id for message in first + second + queue.peek(9)}) == 3


REDIS_SPIDER = """
from scrapy.exceptions import CloseSpider
from scrapy_redis.spiders import RedisSpider

class Mine(RedisSpider):
    name = "mine"
    custom_settings = {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "ITEM_PIPELINES": {"scrapy_redis.pipelines.RedisPipeline": 300},
        "LEASE_SECONDS": 2,
    }

    def make_request_from_data(self, data):
        request = super().make_request_from_data(data)
        request.meta["job"] += 100
        return request

    def parse(self, response):
        yield {"job": response.meta["job"], "sent": response.request.body.decode()}
        if response.url.endswith("/close"):
            raise CloseSpider("enough")
"""


def start_redis_spider(cli, source, *arguments):
    keys = "-a", f"redis_key={cli.name}", "-s", f"REDIS_ITEMS_KEY={cli.name}:items"
    return cli.start_spider(source, *keys, *arguments)


def test_a_redis_spider_runs_each_message_once_through_a_kill_and_a_failover(cli, serve):
    site, redis = serve({"*": "Page"}), Redis.from_url(cli.backends.redis.url)
    jobs = [message(site.url, {"method": "POST", "n": str(n)}, job=n) for n in [0, *range(20)]]
    redis.rpush(cli.name, *jobs[:9], '{"password": "s3cret",', message(site.url), *jobs[9:])
    fail_over = replica_of(cli, cli.name)
    site.hold_after(5)
    first = start_redis_spider(cli, REDIS_SPIDER)
    wait_until(lambda: len(site.log) > 5 and not redis.exists(cli.name), "all are taken")
    redis.rpush(cli.name, message(site.url, job=20))
    wait_until(lambda: not redis.exists(cli.name), "it reads while it is busy")
    rejected = redis.lrange(f"{cli.name}:rejected", 0, -1)
    assert len(rejected) == first.stderr.count("Set aside") == 2
    assert "s3cret" not in str(rejected) + first.stderr
    first.close()
    site.release()

    fail_over()
    assert start_redis_spider(cli, REDIS_SPIDER, *IDLE).wait().code == 0
    expected = [(100 + n, f"n={n}") for n in [0, *range(20)]] + [(120, "")]
    assert sorted((item["job"], item["sent"]) for item in cli.items()) == expected
    assert redis.llen(f"{cli.name}:items") >= 22 and not redis.exists(cli.name)
    assert [execution.state for execution in cli.executions(cli.name)] == ["finished"]


def test_the_next_execution_runs_the_messages_that_close_spider_cut_off(cli, serve):
    site, redis = serve({"*": "Page"}), Redis.from_url(cli.backends.redis.url)
    # This site fails at first, so its request waits for a retry when the spider closes.
    down = serve({"/robots.txt": Says("", 503), "/": moved("/page"), "/page": "Page"})
    redis.rpush(cli.name, message(down.url, job=1), message(site.url + "close", job=2))
    start_redis_spider(cli, REDIS_SPIDER).wait()
    assert [item["job"] for item in cli.items()] == [102] and not redis.exists(cli.name)
    del down.routes["/robots.txt"]
    assert start_redis_spider(cli, REDIS_SPIDER, *IDLE).wait().code == 0
    assert [item["job"] for item in cli.items()] == [101]


REDIS_CRAWL_SPIDER = """
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from scrapy_redis.spiders import RedisCrawlSpider

class Mine(RedisCrawlSpider):
    name = "mine"
    custom_settings = {"REDIS_START_URLS_AS_SET": True, "REDIS_PARAMS": {"decode_responses": True}}
    rules = [Rule(LinkExtractor(), callback="page", follow=True)]

    def make_request_from_data(self, data):
        return super().make_request_from_data(data.removeprefix("url="))

    def page(self, response):
        yield {"url": response.url, "is_ours": self.server.exists("crawlerproj:workers")}
"""


def test_an_idle_redis_crawl_spider_takes_a_message_and_ends_at_max_pages(cli, serve):
    site, redis = serve(tree(30)), Redis.from_url(cli.backends.redis.url)
    spider = start_redis_spider(cli, REDIS_CRAWL_SPIDER, "-a", "max_pages=12")
    wait_until(lambda: redis.exists(f"crawlerproj:removed-messages:{cli.name}"), "it reads")
    redis.sadd(cli.name, f"url={site.url}")
    assert f"Reading messages from the key {cli.name} in the local Redis" in spider.wait().stderr
    assert [item["is_ours"] for item in cli.items()] == [1] * 12
    assert cli.executions(cli.name)[0].stop_reason == "max_pages"


@pytest.mark.parametrize("form", ["SET", "ZSET"])
@pytest.mark.long
def test_sets_and_sorted_sets_are_read_and_an_idle_worker_closes(lone_cli, serve, form):
    site, redis = serve(tree(5)), Redis.from_url(LocalRedis(lone_cli.home).start())
    messages = {
        message(site.url, crawler_name=name): score for name, score in [("low", 1), ("high", 9)]
    }
    redis.sadd("mine", *messages) if form == "SET" else redis.zadd("mine", messages)
    settings = ["-s", f"REDIS_START_URLS_AS_{form}=True", "-s", "REDIS_START_URLS_KEY=mine", *IDLE]
    assert lone_cli.start_scrapy("crawl", "worker", *settings).wait().code == 0
    (low,), (high,) = lone_cli.executions("low"), lone_cli.executions("high")
    assert (low.tally.usable, high.tally.usable, redis.exists("mine")) == (5, 5, 0)
    assert form == "SET" or high.created_at < low.created_at


def test_host_port_params_and_the_pipeline_use_one_redis(lone_cli, serve):
    port, site = free_port(), serve(tree(5))
    command = [find_or_install(LocalRedis.program), "--bind", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen(
        [*command, "--requirepass", "s3cret", "--save", ""], stdout=subprocess.DEVNULL
    )
    try:
        wait_until(lambda: listens(port), "Redis listens")
        redis = Redis("127.0.0.1", port, db=3, password="s3cret")
        redis.lpush("worker:start_urls", message(site.url))
        lone_cli.env["REDIS_HOST"] = "127.0.0.1"
        done = lone_cli.start_scrapy(
            *("crawl", "worker", *IDLE, "-s", f"REDIS_PORT={port}"),
            *("-s", 'REDIS_PARAMS={"password": "s3cret", "db": 3, "decode_responses": true}'),
            *("-s", 'ITEM_PIPELINES={"scrapy_redis.pipelines.RedisPipeline": 300}'),
        ).wait()
        items = [json.loads(item) for item in redis.lrange("worker:items", 0, -1)]
    finally:
        server.kill()
        server.wait()
    assert sorted(item["title"] for item in items) == [f"Page {n}" for n in range(5)]
    assert (done.code, LocalRedis(lone_cli.home).pid) == (0, None) and "s3cret" not in done.stderr


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ({"REDIS_PARAMS": {"socket_timeout": 9}}, None),
        ({"REDIS_HOST": "h"}, "redis://h:6379"),
        ({"REDIS_PARAMS": '{"host": "::1", "port": 1, "ssl": true}'}, "rediss://[::1]:1"),
        (
            {"REDIS_URL": "redis://u", "REDIS_HOST": "h", "REDIS_PORT": "tcp://10.0.0.1:6379"},
            "redis://u",
        ),
    ],
)
def test_which_redis_the_settings_name(given, url):
    address = Settings.load(dict.fromkeys(["REDIS_URL", "REDIS_HOST", "REDIS_PORT"]) | given).redis
    assert (address and address.url) == url


def test_broken_params_are_refused_without_being_shown():
    with pytest.raises(BadInput, match=r"^REDIS_PARAMS must be a JSON object$"):
        Settings.load({"REDIS_PARAMS": "{'password': 's3cret'}"})
