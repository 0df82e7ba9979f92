"""Users' spiders give the same items here as on stock Scrapy."""

import json
import socket
import sys
from collections import Counter

import pytest
from redis import Redis

from crawlerproj.stores.local.local_servers import LocalRedis
from tests.support.own_spiders import SPIDERS
from tests.support.own_spiders.routes import routes

STOCK = {
    "ROBOTSTXT_OBEY": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "LOG_LEVEL": "INFO",
    "CLOSESPIDER_TIMEOUT": 70,  # A spider that hangs must not hide the results of the others.
}
OURS = STOCK | {"ADDONS": {"crawlerproj.Addon": 0}, "CRAWLER_OPTIONS": {"rate": 0}}


class Side:
    """One process that runs every spider."""

    def __init__(self, cli, label, settings, origins, closed_url):
        self.folder = cli.folder / label
        self.folder.mkdir()
        redis_url = LocalRedis(cli.home).url
        settings = settings | {
            "USER_AGENT": label,
            "REDIS_URL": redis_url,
            "FEEDS": {"%(name)s.jsonl": {"format": "jsonlines"}},
            "FILES_STORE": "media",
            "IMAGES_STORE": "media",
            "LOG_FILE": "log",
        }
        arguments = {}
        for name, origin in origins.items():
            spider = SPIDERS[name]
            arguments[name] = {"crawler_name": f"{cli.name}-{name}", "closed_url": closed_url}
            if hasattr(spider, "messages"):
                arguments[name]["redis_key"] = key = f"{cli.name}:{label}:{name}"
                messages = [json.dumps(m | {"url": origin + m["url"]}) for m in spider.messages]
                with Redis.from_url(redis_url) as redis:
                    redis.rpush(key, *messages)
            else:
                arguments[name]["start_urls"] = [origin + spider.start_path]
        job = json.dumps([settings, arguments])
        self._running = cli.spawn(
            sys.executable, "-m", "tests.support.own_spiders", job, cwd=self.folder
        )

    def wait(self):
        """Return the items in each spider's feed."""
        (self.stats,) = self._running.wait().json
        return {
            feed.stem: [json.loads(line) for line in feed.read_text().splitlines()]
            for feed in self.folder.glob("*.jsonl")
        }

    def totals(self):
        keys = ("finish_reason", "item_scraped_count", "item_dropped_count")
        return {name: [{k: stats.get(k)} for k in keys] for name, stats in self.stats.items()}

    def media(self):
        return {file.name: file.read_bytes() for file in self.folder.glob("media/full/*")}


def differences(place, expected, found):
    for name in SPIDERS:
        wanted, got = (
            Counter(json.dumps(item, sort_keys=True) for item in side.get(name, ()))
            for side in (expected, found)
        )
        yield from (f"{name}: missing from the {place}: {item}" for item in wanted - got)
        yield from (f"{name}: surplus in the {place}: {item}" for item in got - wanted)


def stored_items(cli, name):
    (execution,) = cli.executions(f"{cli.name}-{name}")
    return [item.as_json()["item"] for item in cli.backends.records.items.of(execution)]


@pytest.fixture
def closed_url():
    """The port is ours, but nothing listens on it."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}/"


def test_spiders_give_the_same_items_as_on_stock_scrapy(cli, serve, closed_url):
    # The site has an address for each spider, since crawls of one address would take turns.
    second_site = serve(routes(second_origin=""))
    origins = {name: serve(routes(second_site.origin)).origin for name in SPIDERS}
    cli.env["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    stock = Side(cli, "stock", STOCK, origins, closed_url)
    ours = Side(cli, "ours", OURS, origins, closed_url)

    expected = stock.wait()
    assert {name: len(items) for name, items in expected.items()} == {
        name: spider.item_count for name, spider in SPIDERS.items()
    }
    fed, stored = ours.wait(), {name: stored_items(cli, name) for name in SPIDERS}
    faults = [
        *differences("feed", expected, fed),
        *differences("store", expected, stored),
        *differences("stats", stock.totals(), ours.totals()),
    ]
    assert not faults, "\n".join(faults)
    assert ours.media() == stock.media() and len(stock.media()) == 5
