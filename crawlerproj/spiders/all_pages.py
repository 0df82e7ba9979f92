from crawlerproj.core.model.options import Strategy
from crawlerproj.core.policy.scope import Scope
from crawlerproj.spiders.attached import AttachedSpider


class AllPagesSpider(AttachedSpider):
    """Fetches everything on the sites of the URLs given."""

    name = "all_pages"
    strategy = Strategy.ALL

    @staticmethod
    def follows(scope: Scope, link: str) -> bool:
        return scope.options.any_site or scope.is_on_a_start_site(link)
