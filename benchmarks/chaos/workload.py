"""Shops that change between crawls, the crawlers that follow them, and a webhook's receiver."""

import json
import random
import threading
import time
from contextlib import suppress

from benchmarks.chaos.sandbox import SITES
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.core.model.errors import Unavailable
from tests.support.site import Says, Site

RATE, CONNECTIONS, ANSWER_S = 5, 2, 0.15
BRANDS = ("north", "south")  # Both crawl every shop.
_SHOPS, _STEADY_SHOPS, _PRODUCTS = 6, 2, 16
_WORDS = ["oak", "wool", "brass", "linen", "slate", "amber", "cedar", "flint", "maple"]
_CONNECTOR = {
    "type": "product",
    "each": "div.product",
    "id": "code",
    "fields": {"code": "::attr(data-code)", "name": "h1::text", "price": ".price::text"},
}


class Shop:
    """Each edition has products by their codes. Pages link in chains, so a lost link loses many."""

    def __init__(self, number, seed, *, changes):
        self.name, self.changes = f"shop-{number}", changes
        self._chance = random.Random(f"{seed} {number}")
        self._made = _PRODUCTS
        self.editions = [{f"p{n}": self._product(f"p{n}") for n in range(_PRODUCTS)}]
        self._shown = self.pages(0)
        self.site = Site({"*": self._answer}, host=f"{SITES}.{number + 10}")

    def publish(self):
        products = dict(self.editions[-1])
        if self.changes:
            gone, *edited = self._chance.sample(list(products), 6)
            del products[gone]
            self._made += 1
            products |= {code: self._product(code) for code in (*edited, f"p{self._made}")}
        self.editions.append(products)
        self._shown = self.pages(-1)

    def pages(self, edition):
        products = self.editions[edition]
        links = [f'<a href="/{code}">See {code}</a>' for code in products]
        pages = {"/": f"<title>{self.name}</title><p>{' '.join(links[:4])}</p>"}
        for n, (code, product) in enumerate(products.items()):
            pages[f"/{code}"] = (
                f'<title>{product["name"]}</title><div class="product" data-code="{code}">'
                f'<h1>{product["name"]}</h1><p class="price">{product["price"]}</p></div>'
                f"<p>{''.join(links[n + 4 : n + 5])}</p>"
            )
        return {path: f"<!doctype html>{page}" for path, page in pages.items()}

    def _product(self, code):
        name = f"{' '.join(self._chance.sample(_WORDS, 6))} {code}"
        return {"code": code, "name": name, "price": f"EUR {self._chance.randrange(1000)}.00"}

    def _answer(self, asked):
        page = self._shown.get(asked.path)
        return Says(page or "Not found", 200 if page else 404, after_s=ANSWER_S)


class Workload:
    """Crawls each edition of each shop once for each brand. The spider crawls the steady shops."""

    def __init__(self, backends, seed, cleanup):
        self._backends = backends
        self.shops = [Shop(n, seed, changes=n >= _STEADY_SHOPS) for n in range(_SHOPS)]
        self.receiver = Site({"/hook": "Thanks"}, host=f"{SITES}.2")
        for site in (self.receiver, *(shop.site for shop in self.shops)):
            cleanup.callback(site.stop)
        self.crawlers = {shop: [self._save(shop, b) for b in BRANDS] for shop in self.shops}
        self._last_round = threading.Event()
        self._threads = [
            threading.Thread(target=self._recrawl, args=[shop], daemon=True) for shop in self.shops
        ]
        for thread in self._threads:
            thread.start()

    @property
    def spider_arguments(self):
        urls = ",".join(shop.site.url for shop in self.shops if not shop.changes)
        return [f"-aurls={urls}", f"-arate={RATE}", f"-aconnections={CONNECTIONS}", "-LINFO"]

    def start_no_more(self):
        self._last_round.set()

    def has_ended(self):
        return not any(thread.is_alive() for thread in self._threads)

    def requests(self):
        return sum(len(shop.site.log) for shop in self.shops)

    def asked_lately(self, by=""):
        """Tell whether this process, or any, has a request open or has just had its answer."""
        since = time.monotonic() - 3 * ANSWER_S
        latest = (asked for shop in self.shops for asked in shop.site.log[-3:])
        return any(a.at > since and by in ("", sender_of(a)) for a in latest)

    def messages(self):
        return [json.loads(asked.body) for asked in self.receiver.log if _is_whole(asked)]

    def _save(self, shop, brand):
        hook = {"url": f"{self.receiver.url}hook", "secret_env": "HOOK_SECRET", "entities": True}
        options = {"rate": RATE, "connections": CONNECTIONS, "webhook": hook}
        # A processor that lags sees many removals at once, and the guard would hold them.
        options |= {"connector": [_CONNECTOR], "max_loss": 100}
        spec = check_crawler(
            [shop.site.url], options, brand=brand, name=shop.name, with_tables=True
        )
        return self._backends.records.crawlers.save(spec)

    def _recrawl(self, shop):
        while True:
            while not self._is_crawled(shop):
                time.sleep(0.5)
            if self._last_round.is_set():
                return
            shop.publish()

    def _is_crawled(self, shop):
        with suppress(Unavailable):
            ended = []
            for crawler in self.crawlers[shop]:
                latest = self._backends.records.executions.latest(crawler)
                if latest is None or latest.number < len(shop.editions):
                    latest = queue_for_workers(self._backends, crawler).execution
                ended.append(latest.state.ended)
            return all(ended)


def sender_of(asked):
    return asked.headers["user-agent"].partition("http://")[2].partition("/")[0]


def _is_whole(asked):
    return len(asked.body) == int(asked.headers["content-length"])
