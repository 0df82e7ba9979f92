from crawlerproj.core.model.crawler import Strategy
from crawlerproj.spiders.attached import AttachedSpider


class SubPagesSpider(AttachedSpider):
    """Fetches everything under the URLs given."""

    name = "sub_pages"
    strategy = Strategy.SUB
