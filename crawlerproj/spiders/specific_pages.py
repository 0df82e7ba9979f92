from crawlerproj.core.model.options import Strategy
from crawlerproj.core.policy.scope import Scope
from crawlerproj.spiders.attached import AttachedSpider


class SpecificPagesSpider(AttachedSpider):
    """Fetches just the URLs given, and where they redirect to."""

    name = "specific_pages"
    strategy = Strategy.SPECIFIC

    @staticmethod
    def follows(scope: Scope, link: str) -> bool:
        return False
