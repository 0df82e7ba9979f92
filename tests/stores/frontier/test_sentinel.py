"""REDIS_URL may name Sentinels, and a failover voids all that the old primary had granted."""

import asyncio
import json

import pytest
import trustme

from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.stores.frontier.redis_connection import check_redis, open_frontier, open_redis
from crawlerproj.stores.frontier.sentinel import SentinelUrl
from tests.support.clusters import PRIMARY_NAME, SENTINEL_PASSWORD, SentinelGroup
from tests.support.servers import free_port, wait_until


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    """One Sentinel and two servers, all of which speak TLS alone."""
    folder, authority = tmp_path_factory.mktemp("sentinel"), trustme.CA()
    tls = {name: folder / f"{name}.pem" for name in ("ca-cert", "cert", "key")}
    issued = authority.issue_cert("127.0.0.1")
    pems = authority.cert_pem, issued.cert_chain_pems[0], issued.private_key_pem
    for path, pem in zip(tls.values(), pems, strict=True):
        pem.write_to_path(path)
    group = SentinelGroup(folder, size=2, sentinels=1, tls=tls)
    group.url += f"&ssl_ca_certs={tls['ca-cert']}"
    yield group
    group.stop()


def test_the_url_gives_each_side_its_own_login():
    url = "redis+sentinel://ada:p%40ss@a,[::1]:5/my%20name/2?sentinel_password=x&socket_timeout=9"
    found = SentinelUrl.parse(url, {"socket_timeout": 4, "sentinel_username": "bob"})
    assert (found.sentinels, found.name) == ([("a", 26379), ("::1", 5)], "my name")
    assert found.for_the_primary == {
        "username": "ada",
        "password": "p@ss",
        "db": 2,
        "socket_timeout": 9,
    }
    assert (found.for_sentinels["username"], found.for_sentinels["password"]) == ("bob", "x")


@pytest.mark.parametrize(
    "url",
    [
        "redis+sentinel://:s3cret@127.0.0.1:1",
        "redis+sentinel://:s3cret@127.0.0.1:1/",
        "redis+sentinel://:s3cret@127.0.0.1:1,/name",
        "redis+sentinel://:s3cret@127.0.0.1:x/name",
        "redis+sentinel://:s3cret@127.0.0.1:1/name/zero",
        "sentinel://:s3cret@127.0.0.1:1/name",
    ],
)
def test_a_malformed_url_is_refused_with_an_example(url):
    with pytest.raises(BadInput, match=r"REDIS_URL.*such as redis\+sentinel://") as refusal:
        check_redis(RedisAddress(url))
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (f"/{PRIMARY_NAME}/", "/other/", "primary other .*watches none of that name"),
        (SENTINEL_PASSWORD, "s3cret", "needs the right sentinel_password"),
        (f"sentinel_password={SENTINEL_PASSWORD}&", "", "needs the right sentinel_password"),
        ("p%40ss%2Fword", "s3cret", "invalid username-password"),
        ("&ssl_ca_certs", "&client_name", "certificate verify failed"),
        ("&ssl_ca_certs=", "&ssl_ca_certs=/nowhere", "cannot read the file that ssl_ca_certs"),
        ("&ssl_ca_certs", "&colour=red&ssl_ca_certs", "unknown argument.*colour"),
    ],
)
def test_a_mistake_in_the_url_is_named(group, right, wrong, cause):
    with pytest.raises((Unavailable, BadInput), match=cause) as failure:
        check_redis(RedisAddress(group.url.replace(right, wrong)))
    assert not any(word in str(failure.value) for word in ("s3cret", "p%40ss", SENTINEL_PASSWORD))


def test_a_plain_url_of_a_sentinel_says_how_to_write_it(group):
    certificates = group.url.rpartition("&")[2]
    url = f"rediss://:{SENTINEL_PASSWORD}@{group.sentinels[0].address}?{certificates}"
    with pytest.raises(BadInput, match=r"names a Sentinel.*redis\+sentinel://"):
        check_redis(RedisAddress(url))


SPIDER = """
from scrapy_redis.spiders import RedisSpider

class Mine(RedisSpider):
    name = redis_key = "mine"
    custom_settings = {"ITEM_PIPELINES": {"scrapy_redis.pipelines.RedisPipeline": 300}}

    def parse(self, response):
        yield {"visits": self.server.incr("visits")}
"""


@pytest.mark.long
def test_scrapy_redis_uses_the_primary_too(group, cli, serve):
    url = group.url.replace("@127", f"@127.0.0.1:{free_port()},127")  # The first is down.
    with open_redis(RedisAddress(url)) as redis:
        redis.rpush("mine", json.dumps({"url": serve({"/": "Page"}).url}))
        done = cli.start_spider(
            SPIDER, f"-sREDIS_URL={url}", "-sMAX_IDLE_TIME_BEFORE_CLOSE=1"
        ).wait()
        assert (done.code, cli.items(), redis.llen("mine:items")) == (0, [{"visits": 1}], 1)
    assert list(group.primary().ask("INFO", "keyspace")) == ["db3"]
    assert SENTINEL_PASSWORD not in done.stderr


def test_clients_leave_an_old_primary_that_still_answers(group):
    address, old = RedisAddress(group.url), group.primary()
    old.ask("ACL SETUSER", "default", "-slaveof", "-replicaof")  # The Sentinel cannot demote it.
    frontier = open_frontier(address)
    with asyncio.Runner() as runner, open_redis(address) as redis:
        assert runner.run(frontier.heartbeat("worker", 600, joining=True)).alive
        assert redis.info()["tcp_port"] == old.port
        wait_until(group.fail_over, "the Sentinel agrees")
        wait_until(lambda: not runner.run(frontier.heartbeat("worker", 600)).alive, "it notices")
        wait_until(lambda: redis.info()["tcp_port"] != old.port, "the other client moves")
        runner.run(frontier.close())
    assert old.ask("SET", "still", "writable")


@pytest.mark.parametrize("query", ["sentinel_pasword=s3cret", "sentinel_password=a&s3cret"])
def test_a_mistyped_query_shows_no_password(query):
    with pytest.raises(Unavailable, match=r"/name\?\*\*\* \(REDIS_URL\)") as failure:
        check_redis(RedisAddress(f"redis+sentinel://127.0.0.1:{free_port()}/name?{query}"))
    assert "s3cret" not in str(failure.value)
