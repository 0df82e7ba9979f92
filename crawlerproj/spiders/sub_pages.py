from crawlerproj.core.model.options import Strategy
from crawlerproj.core.policy.scope import Scope
from crawlerproj.spiders.attached import AttachedSpider


class SubPagesSpider(AttachedSpider):
    """Fetches everything under the URLs given."""

    name = "sub_pages"
    strategy = Strategy.SUB

    @staticmethod
    def follows(scope: Scope, link: str) -> bool:
        return scope.is_under_a_start_url(link)
