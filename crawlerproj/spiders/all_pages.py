from crawlerproj.core.model.crawler import Strategy
from crawlerproj.spiders.attached import AttachedSpider


class AllPagesSpider(AttachedSpider):
    """Fetches everything on the sites of the URLs given."""

    name = "all_pages"
    strategy = Strategy.ALL
