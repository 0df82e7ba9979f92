import json
import subprocess

import pytest
from redis import Redis

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.local.local_servers import LocalRedis
from crawlerproj.stores.local.programs import find_or_install
from tests.support.servers import free_port, listens, wait_until
from tests.support.site import html, tree

IDLE = ("-s", "MAX_IDLE_TIME_BEFORE_CLOSE=1")


def message(url, **meta):
    return json.dumps({"url": url, "meta": {"rate": 0, **meta}})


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
        json.dumps({"url": site.url, "method": "POST"}),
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
    assert cli.backends.records.crawlers.get("default", "busy").first_url == busy.url


@pytest.mark.parametrize("form", ["SET", "ZSET"])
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
