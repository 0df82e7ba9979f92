"""Spiders that bring middlewares and pipelines, their own or Scrapy's."""

import asyncio
from typing import ClassVar

import scrapy
from scrapy.exceptions import DropItem, IgnoreRequest
from scrapy.http import TextResponse


class SigningMiddleware:
    def process_request(self, request):
        if request.url.endswith("/blocked"):
            raise IgnoreRequest
        if request.url.endswith("/canned"):
            return TextResponse(request.url, body=b'{"canned": true}')
        if request.url.endswith("/old"):
            return request.replace(url=request.url.replace("/old", "/new"))
        request.headers.setdefault("X-Key", "stale")
        return None

    def process_response(self, request, response):
        if response.status == 401:
            return request.replace(headers={"X-Key": "fresh"}, dont_filter=True)
        return response.replace(flags=["checked"])

    def process_exception(self, request, exception):
        if request.url.endswith("/hang-up"):
            return TextResponse(request.url, body=b'{"rescued": true}')
        return None


class DownloaderMiddlewareSpider(scrapy.Spider):
    name, start_path, item_count = "downloader_middleware", "/list/1", 6
    custom_settings: ClassVar = {"DOWNLOADER_MIDDLEWARES": {SigningMiddleware: 543}}

    def parse(self, response):
        paths = ["/echo", "/echo/blocked", "/echo/canned", "/echo/old", "/guarded", "/hang-up"]
        yield from response.follow_all(paths, self.parse_answer, errback=self.failed)

    def parse_answer(self, response):
        yield {"url": response.url, "answer": response.json(), "flags": response.flags}

    def failed(self, failure):
        yield {"url": failure.request.url, "error": failure.type.__name__}


class StampingMiddleware:
    async def process_start(self, start):
        async for request in start:
            request.meta["stamp"] = "start"
            yield request

    def process_spider_input(self, response):
        if response.url.endswith("/product/2"):
            raise ValueError("Unwanted")

    async def process_spider_output(self, response, result):
        async for output in result:
            if isinstance(output, dict):
                yield output | {"stamp": response.meta["stamp"]}
            elif not output.url.endswith("/list/3"):
                output.meta["stamp"] = response.url
                yield output

    def process_spider_exception(self, response, exception):
        return [{"url": response.url, "error": type(exception).__name__}]


class SpiderMiddlewareSpider(scrapy.Spider):
    name, start_path, item_count = "spider_middleware", "/list/1", 7
    custom_settings: ClassVar = {"SPIDER_MIDDLEWARES": {StampingMiddleware: 543}}

    def parse(self, response):
        yield from response.follow_all(css="a.product", callback=self.parse_product)
        yield from response.follow_all(css="a.next")

    def parse_product(self, response):
        yield {"name": response.css("h1::text").get()}
        if response.url.endswith("/product/3"):
            raise KeyError("price")


class PricePipeline:
    def open_spider(self):
        self.factor = 2

    async def process_item(self, item):
        await asyncio.sleep(0.01)
        return item | {"price": float(item["price"]) * self.factor}


class CheapPipeline:
    def process_item(self, item):
        if item["price"] > 14:
            raise DropItem("Too dear")
        item["cheap"] = True
        return item


class PipelineSpider(scrapy.Spider):
    name, start_path, item_count = "pipeline", "/list/1", 6
    custom_settings: ClassVar = {"ITEM_PIPELINES": {PricePipeline: 100, CheapPipeline: 900}}

    def parse(self, response):
        if price := response.css(".price::text").get():
            yield {"url": response.url, "price": price}
        yield from response.follow_all(css="a.product, a.next")


class MediaSpider(scrapy.Spider):
    name, start_path, item_count = "media", "/downloads", 3
    custom_settings: ClassVar = {
        "ITEM_PIPELINES": {
            "scrapy.pipelines.files.FilesPipeline": 1,
            "scrapy.pipelines.images.ImagesPipeline": 2,
        },
        "MEDIA_ALLOW_REDIRECTS": True,
    }

    def parse(self, response):
        for section in response.css("section"):
            yield {
                "file_urls": [response.urljoin(a.attrib["href"]) for a in section.css("a")],
                "image_urls": [response.urljoin(img.attrib["src"]) for img in section.css("img")],
            }
