"""Runs spiders in one process. Its argument is JSON: the settings, and each spider's arguments."""

import json
import sys

from scrapy.crawler import AsyncCrawlerProcess

from tests.support.own_spiders import SPIDERS

settings, arguments = json.loads(sys.argv[1])
process = AsyncCrawlerProcess(settings)
crawlers = {name: process.create_crawler(SPIDERS[name]) for name in arguments}
for name, crawler in crawlers.items():
    process.crawl(crawler, **arguments[name])
process.start()
print(json.dumps({name: c.stats.get_stats() for name, c in crawlers.items()}, default=str))
