"""Spiders that meet errors, retries, redirects and other sites."""

from typing import ClassVar
from urllib.parse import urlsplit

import scrapy
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.spidermiddlewares.httperror import HttpError


class ErrbackSpider(scrapy.Spider):
    name, start_path, item_count = "errback", "/list/1", 7
    custom_settings: ClassVar = {"RETRY_TIMES": 1}

    def parse(self, response):
        urls = {
            "missing": "/status/404",
            "broken": "/status/500",
            "refused": self.closed_url,
            "forbidden by robots.txt": "/private",
        }
        for case, url in urls.items():
            yield response.follow(
                url, self.parse_page, errback=self.failed, cb_kwargs={"case": case}
            )
        yield response.follow(
            "/hanging",
            self.parse_page,
            errback=self.failed,
            cb_kwargs={"case": "timeout"},
            meta={"download_timeout": 0.3, "dont_retry": True},
        )
        yield response.follow("/status/410", self.parse_page, errback=self.try_another)
        yield response.follow("/status/403", self.parse_page, cb_kwargs={"case": "no errback"})

    def parse_page(self, response, case):
        yield {"case": case, "status": response.status}

    def failed(self, failure):
        yield {
            "case": failure.request.cb_kwargs["case"],
            "error": failure.type.__name__,
            "status": failure.value.response.status if failure.check(HttpError) else None,
        }

    def try_another(self, failure):
        yield {"gone": failure.request.url}
        yield failure.value.response.follow(
            "/product/1", self.parse_page, cb_kwargs={"case": "other"}
        )


class RetrySpider(scrapy.Spider):
    name, start_path, item_count = "retry", "/list/1", 4

    def parse(self, response):
        yield response.follow("/flaky/503", self.parse_page)
        yield response.follow("/flaky/hang-up", self.parse_page)
        yield response.follow("/flaky/empty", self.parse_page)
        meta = {"max_retry_times": 1}
        yield response.follow("/flaky/502", self.parse_page, errback=self.failed, meta=meta)

    def parse_page(self, response):
        if response.text:
            yield {
                "url": response.url,
                "text": response.text,
                "retries": response.meta["retry_times"],
            }
        else:
            yield get_retry_request(response.request, spider=self, reason="empty")

    def failed(self, failure):
        yield {
            "status": failure.value.response.status,
            "retries": failure.request.meta["retry_times"],
        }


class StatusSpider(scrapy.Spider):
    name, start_path, item_count = "status", "/status/404", 5
    handle_httpstatus_list = (404,)

    def parse(self, response):
        yield from self.parse_status(response)
        for path, meta in {
            "/status/403": {},
            "/status/410": {"handle_httpstatus_list": [410]},
            "/status/500": {"handle_httpstatus_all": True, "dont_retry": True},
            "/moved/1": {"handle_httpstatus_list": [301]},
            "/status/204": {},
        }.items():
            yield response.follow(path, self.parse_status, meta=meta)

    def parse_status(self, response):
        location = response.headers.get("Location", b"").decode()
        yield {"status": response.status, "text": response.text, "location": location}


class RedirectSpider(scrapy.Spider):
    name, start_path, item_count = "redirect", "/list/1", 6

    def parse(self, response):
        for path in ("/moved/1", "/refresh", "/loop"):
            yield response.follow(path, self.arrived, errback=self.failed, cb_kwargs={"via": path})
        for path in ("/post/302", "/post/307"):
            yield scrapy.FormRequest(
                response.urljoin(path), self.arrived, formdata={"a": "1"}, cb_kwargs={"via": path}
            )
        yield response.follow("/moved/away", self.arrived, cb_kwargs={"via": "another site"})
        meta = {"dont_redirect": True}
        yield response.follow("/moved/2?stay", self.arrived, errback=self.failed, meta=meta)

    def arrived(self, response, via):
        yield {
            "via": via,
            "url": response.url,
            "method": response.request.method,
            "text": response.text,
            "redirect_urls": response.meta["redirect_urls"],
            "redirect_reasons": response.meta["redirect_reasons"],
        }

    def failed(self, failure):
        yield {"url": failure.request.url, "error": failure.type.__name__}


class OnSiteSpider(scrapy.Spider):
    name, start_path, item_count = "on_site", "/partners", 3

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.allowed_domains = [urlsplit(self.start_urls[0]).hostname]

    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.parse_page)
        yield response.follow("/moved/away", self.parse_page)
        link = response.css("a.away::attr(href)").get()
        yield response.follow(f"{link}?allowed", self.parse_page, meta={"allow_offsite": True})

    def parse_page(self, response):
        yield {"url": response.url}


class RoamingSpider(scrapy.Spider):
    name, start_path, item_count = "roaming", "/partners", 3

    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.parse_page)

    def parse_page(self, response):
        yield {"url": response.url}


class ContentSpider(scrapy.Spider):
    name, start_path, item_count = "content", "/list/1", 6

    def parse(self, response):
        paths = [
            "/latin-1",
            "/compressed",
            "/products.xml",
            "/echo",
            "/image/red.png",
            "/file/a.bin",
        ]
        yield from response.follow_all(paths, self.parse_content)

    def parse_content(self, response):
        yield {
            "url": response.url,
            "class": type(response).__name__,
            "type": response.headers["Content-Type"].decode(),
            "content": getattr(response, "text", None) or response.body[:16].hex(),
            "length": len(response.body),
            "address": str(response.ip_address),
            "has_latency": "download_latency" in response.meta,
        }
