"""Spiders that send forms, JSON, headers and cookies."""

from typing import ClassVar

import scrapy
from scrapy.http import JsonRequest


class LoginSpider(scrapy.Spider):
    name, start_path, item_count = "login", "/login", 4

    def parse(self, response):
        token = response.css("input[name=token]::attr(value)").get()
        form = {"user": "ada", "password": "pä ss&word", "token": token}
        yield scrapy.FormRequest(response.urljoin("/session"), self.parse_account, formdata=form)

    def parse_account(self, response):
        yield {"url": response.url, "user": response.css("h1::text").get()}
        yield from response.follow_all(css="a", callback=self.parse_account)


class CookieJarSpider(scrapy.Spider):
    name, start_path, item_count = "cookie_jar", "/list/1", 6

    def parse(self, response):
        for jar, colour in enumerate(("red", "green", "blue")):
            yield response.follow(f"/choose?{colour}", self.chosen, meta={"cookiejar": jar})
        yield response.follow("/echo?none", self.parse_echo, meta={"cookiejar": "empty"})
        yield response.follow("/echo?own", self.keep_going, cookies={"currency": "EUR"})

    def chosen(self, response):
        meta = {"cookiejar": response.meta["cookiejar"]}
        yield response.follow("/echo", self.parse_echo, meta=meta, dont_filter=True)

    def keep_going(self, response):
        yield response.follow("/echo?kept", self.parse_echo)
        yield response.follow("/echo?left-out", self.parse_echo, meta={"dont_merge_cookies": True})

    def parse_echo(self, response):
        echo = response.json()
        yield {
            "jar": response.meta.get("cookiejar"),
            "path": echo["path"],
            "cookie": echo["cookie"],
        }


class ApiSpider(scrapy.Spider):
    name, start_path, item_count = "api", "/echo", 7
    custom_settings: ClassVar = {
        "DEFAULT_REQUEST_HEADERS": {"Accept-Language": "sv", "X-Key": "default"}
    }

    async def start(self):
        url = self.start_urls[0]
        yield JsonRequest(url, data={"page": 1, "query": "smörgås"}, callback=self.parse_results)
        yield scrapy.Request(url, headers={"X-Key": "own", "Authorization": "Bearer abc"})
        yield scrapy.FormRequest(url, formdata={"tag": ["a", "b"]})
        yield scrapy.FormRequest(url, formdata={"q": "a b"}, method="GET")
        yield scrapy.Request(url, method="POST", body=b"\x00\xff")

    def parse(self, response):
        yield response.json()

    def parse_results(self, response, page=1):
        yield response.json() | {"request": type(response.request).__name__}
        if page < 3:
            following = {"page": page + 1}
            yield JsonRequest(response.url, self.parse_results, data=following, cb_kwargs=following)
