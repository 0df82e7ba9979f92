"""Spiders built on the generic ones of Scrapy and scrapy-redis."""

from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, CSVFeedSpider, Rule, SitemapSpider, XMLFeedSpider
from scrapy_redis.spiders import RedisCrawlSpider, RedisSpider

SCRAPY_REDIS = {
    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
    "MAX_IDLE_TIME_BEFORE_CLOSE": 1,
}


class RulesSpider(CrawlSpider):
    name, start_path, item_count = "rules", "/list/1", 10
    rules = (
        Rule(LinkExtractor(allow="/list/", deny="/list/1")),
        Rule(
            LinkExtractor(allow="/product/"),
            callback="parse_product",
            cb_kwargs={"shop": "main"},
            process_request="mark",
        ),
    )

    def parse_start_url(self, response):
        yield {"start": response.url}

    def mark(self, request, response):
        request.meta["list"] = response.url
        return request

    def parse_product(self, response, shop):
        meta = response.meta
        yield {"url": response.url, "shop": shop, "text": meta["link_text"], "list": meta["list"]}


class MapSpider(SitemapSpider):
    name, start_path, item_count = "sitemap", "/robots.txt", 7
    sitemap_rules = (("/product/", "parse_product"), ("/list/", "parse"))

    def __init__(self, start_urls, **kwargs):
        super().__init__(sitemap_urls=start_urls, **kwargs)

    def parse(self, response):
        yield {"list": response.url}

    def parse_product(self, response):
        yield {"name": response.css("h1::text").get()}


class XmlSpider(XMLFeedSpider):
    name, start_path, item_count = "xml_feed", "/products.xml", 6
    itertag = "product"

    def parse_node(self, response, node):
        yield {"id": node.attrib["id"], "name": node.xpath("name/text()").get()}
        yield response.follow(f"/product/{node.attrib['id']}", self.parse_product)

    def parse_product(self, response):
        yield {"price": response.css(".price::text").get()}


class CsvSpider(CSVFeedSpider):
    name, start_path, item_count = "csv_feed", "/products.csv", 3
    delimiter = ";"

    def parse_row(self, response, row):
        return row


class QueueSpider(RedisSpider):
    name, item_count = "redis", 6
    custom_settings = SCRAPY_REDIS
    messages = (
        # They differ in `meta`, since scrapy-redis's queue merges requests that are equal.
        {"url": "/echo?plain"},
        {"url": "/echo?plain", "meta": {"job": 6}},
        {"url": "/echo", "method": "POST", "colour": "red", "meta": {"job": {"id": 7}}},
    )

    def parse(self, response):
        job = {"job": response.meta.get("job")}
        yield response.json() | job
        yield response.follow("/product/1", self.parse_product, cb_kwargs=job, dont_filter=True)

    def parse_product(self, response, job):
        yield {"name": response.css("h1::text").get(), "job": job}


class QueueRulesSpider(RedisCrawlSpider):
    name, item_count = "redis_rules", 9
    custom_settings = SCRAPY_REDIS
    messages = ({"url": "/list/1"},)
    rules = (
        Rule(LinkExtractor(restrict_css="a.next")),
        Rule(LinkExtractor(restrict_css="a.product"), callback="parse_product"),
    )

    def parse_product(self, response):
        yield {"name": response.css("h1::text").get()}
