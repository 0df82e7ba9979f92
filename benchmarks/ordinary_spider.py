"""A spider as a user writes it, for `scrapy runspider -a urls=URL,URL`."""

import scrapy

# Links to other sites are left out here, so that no setting can let the crawl leave loopback.
_OWN_LINKS = '//a[@href][not(contains(@href, ":") or contains(@href, "//"))]'


class OrdinarySpider(scrapy.Spider):
    name = "ordinary"

    async def start(self):
        for url in self.urls.split(","):
            yield scrapy.Request(url)

    def parse(self, response):
        if isinstance(response, scrapy.http.HtmlResponse):
            yield {
                "url": response.url.partition("#")[0],
                "title": response.css("title::text").get(),
            }
            yield from response.follow_all(xpath=_OWN_LINKS)
