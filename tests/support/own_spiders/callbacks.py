"""Spiders that differ in how they make requests, and in what they pass to their callbacks."""

import asyncio
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import ClassVar

import scrapy
from scrapy import signals
from scrapy.exceptions import DontCloseSpider

from tests.support.own_spiders.products import Maker, Offer, Product, ProductLoader


class PagingSpider(scrapy.Spider):
    name, start_path, item_count = "paging", "/list/1", 9

    def parse(self, response):
        yield from response.follow_all(css="a.product", callback=self.parse_product)
        yield from response.follow_all(css="a.next")

    def parse_product(self, response):
        return {
            "url": response.url,
            "name": response.css("h1::text").get(),
            "depth": response.meta["depth"],
            "referer": response.request.headers["Referer"].decode(),
        }


class AsyncSpider(scrapy.Spider):
    name, start_path, item_count = "async", "/list/1", 8

    async def start(self):
        yield {"from": "start", "position": "before"}
        yield scrapy.Request(self.start_urls[0], self.parse_list)
        yield {"from": "start", "position": "after"}

    async def parse_list(self, response):
        for link in response.css("a.product"):
            await asyncio.sleep(0.01)
            yield {"link": link.attrib["href"]}
            yield response.follow(link, self.parse_product)

    async def parse_product(self, response):
        await asyncio.sleep(0.01)
        return [{"name": response.css("h1::text").get()}]


class InlineSpider(scrapy.Spider):
    name, start_path, item_count = "inline", "/list/1", 4

    async def parse(self, response):
        for path in [*response.css("a.product::attr(href)").getall(), "/moved/1"]:
            page = await self.crawler.engine.download_async(response.follow(path))
            yield {"path": path, "url": page.url, "name": page.css("h1::text").get()}


class HandOverSpider(scrapy.Spider):
    name, start_path, item_count = "hand_over", "/list/1", 3

    def parse(self, response):
        for number, link in enumerate(response.css("a.product")):
            values = {
                "pair": (number, ("a", None)),
                "seen": datetime(2024, 2, 29, 12, 30, tzinfo=UTC),
                "day": date(2024, 3, 1),
                "price": Decimal("1.10"),
                "raw": b"\xff\x00",
                "by_number": {1: "one"},
                "tags": {"only"},
            }
            yield response.follow(
                link,
                self.parse_product,
                cb_kwargs={"offer": Offer("Offer", Decimal("2.50")), "values": values},
                meta={"item": Product(tags=["listed"], maker=Maker("Acme")), "values": values},
                flags=["listed"],
            )

    def parse_product(self, response, offer, values):
        product = response.meta["item"]
        product["name"] = response.css("h1::text").get()
        offer.price += values["price"]
        yield {
            "product": product,
            "offer": offer,
            "seen": values["seen"],
            "types": [type(each).__name__ for each in (product, product["maker"], offer)],
            "values": [repr(values), repr(response.meta["values"])],
            "flags": response.request.flags,
        }


class ItemsSpider(scrapy.Spider):
    name, start_path, item_count = "items", "/list/1", 12

    def parse(self, response):
        return response.follow_all(css="a.product", callback=self.parse_product)

    def parse_product(self, response):
        loader = ProductLoader(response=response)
        loader.add_css("name", "h1::text")
        loader.add_css("price", ".price::text")
        loader.add_xpath("tags", "//li/text()")
        yield (product := loader.load_item())
        yield Offer(**product)
        # Equal items are separate items.
        yield Maker("Acme")
        yield Maker("Acme")


class PrioritySpider(scrapy.Spider):
    name, start_path, item_count = "priority", "/list/1", 7
    custom_settings: ClassVar = {"CONCURRENT_REQUESTS": 1}
    position = 0

    def parse(self, response):
        # The others are all queued by the time that the slow page has answered.
        yield response.follow("/slower", self.parse_ranked, priority=1000)
        for priority in (0, 20, -5, 300, 1, -40):
            yield response.follow(f"/echo?rank={priority}", self.parse_ranked, priority=priority)

    def parse_ranked(self, response):
        self.position += 1
        yield {"position": self.position, "priority": response.request.priority}


class RepeatingSpider(scrapy.Spider):
    name, start_path, item_count = "repeating", "/list/1", 10

    def parse(self, response):
        for path in ("/echo?a=1&b=2", "/echo?b=2&a=1", "/echo?a=1&b=2#part"):
            yield response.follow(path, self.parse_once)
        # The built-in spiders would take these for copies, or for actions.
        for path in ("/echo?utm_source=a", "/echo?utm_source=b", "/echo/logout"):
            yield response.follow(path, self.parse_echo)
        for _ in range(3):
            yield response.follow("/echo", self.parse_echo, dont_filter=True)
        yield response.follow("/echo/poll", self.poll, cb_kwargs={"left": 2})

    def parse_once(self, response):
        yield {"once": True}

    def parse_echo(self, response):
        yield {"path": response.json()["path"]}

    def poll(self, response, left):
        yield {"left": left}
        if left:
            yield response.request.replace(dont_filter=True, cb_kwargs={"left": left - 1})


class IdleSpider(scrapy.Spider):
    name, start_path, item_count = "idle", "/product/1", 3

    @classmethod
    def from_crawler(cls, crawler, *args, **kwargs):
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.waiting = [2, 3]
        crawler.signals.connect(spider.add_request, signals.spider_idle)
        return spider

    def add_request(self):
        if self.waiting:
            url = self.start_urls[0][:-1] + str(self.waiting.pop())
            self.crawler.engine.crawl(scrapy.Request(url))
            raise DontCloseSpider

    def parse(self, response):
        yield {"name": response.css("h1::text").get(), "waiting": len(self.waiting)}


class ShallowSpider(scrapy.Spider):
    name, start_path, item_count = "shallow", "/list/1", 5
    custom_settings: ClassVar = {"DEPTH_LIMIT": 1}

    def parse(self, response):
        yield {"url": response.url, "depth": response.meta["depth"]}
        yield from response.follow_all(css="a.product, a.next")


class CarelessSpider(scrapy.Spider):
    name, start_path, item_count = "careless", "/list/1", 7

    def __init__(self, start_urls, **kwargs):
        super().__init__(start_urls=start_urls * 2, **kwargs)

    def parse(self, response):
        yield {"list": response.url}
        yield None
        yield response.follow("/list/1", self.parse_again)
        yield response.follow("/product/1", self.parse_product)

    def parse_again(self, response):
        return ({"number": number} for number in range(3))

    def parse_product(self, response):
        yield {"before the error": True}
        yield response.follow("/product/2", self.parse_last)
        yield {"stock": response.css(".stock::text").get().strip()}

    def parse_last(self, response):
        yield {"name": response.css("h1::text").get()}


class SpellingSpider(scrapy.Spider):
    name, start_path, item_count = "spelling", "/list/1", 9

    def parse(self, response):
        origin = response.url.removesuffix(self.start_path)
        paths = ["/echo/1#part", "/echo/%7eada", "/echo/a/../b", "//echo", "/echo/é f?q=é'|"]
        for path in [*paths, "/echo?z=1&a=&m", "/echo;jsessionid=1?PHPSESSID=2", "?bare"]:
            yield scrapy.Request(origin + path, self.parse_echo)
        yield scrapy.Request('data:application/json,{"path":null}', self.parse_echo)

    def parse_echo(self, response):
        yield {"url": response.url, "path": response.json()["path"]}
