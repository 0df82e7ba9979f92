from crawlerproj.core.model.crawler import Strategy
from crawlerproj.spiders.attached import AttachedSpider


class SpecificPagesSpider(AttachedSpider):
    """Fetches just the URLs given, and where they redirect to."""

    name = "specific_pages"
    strategy = Strategy.SPECIFIC
