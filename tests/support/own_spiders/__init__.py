"""Spiders as users write them, which know nothing of this project, and a site for them.

Each says where it starts (`start_path`), and how many items stock Scrapy gets (`item_count`).
"""

from scrapy.utils.spider import iter_spider_classes

from tests.support.own_spiders import callbacks, components, generic, responses, sessions

SPIDERS = {
    spider.name: spider
    for module in (callbacks, components, generic, responses, sessions)
    for spider in iter_spider_classes(module)
}
