"""A spider's rule agrees with the scope, which stands in for it in a rebuild and in `why`."""

import pytest

from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.scope import Scope
from crawlerproj.spiders import all_pages, specific_pages, sub_pages

LINKS = [
    "https://example.com/docs/a",
    "http://www.example.com/blog",
    "https://shop.example.com/",
    "https://example.org/",
]


@pytest.mark.parametrize(
    ("spider", "options", "followed"),
    [
        (specific_pages.SpecificPagesSpider, {}, 0),
        (sub_pages.SubPagesSpider, {}, 1),
        (all_pages.AllPagesSpider, {}, 2),
        (all_pages.AllPagesSpider, {"subdomains": True}, 3),
        (all_pages.AllPagesSpider, {"any_site": True}, 4),
    ],
)
def test_each_strategy_follows_its_links(spider, options, followed):
    scope = Scope(Options(strategy=spider.strategy, **options), ["https://example.com/docs/"])
    assert [link for link in LINKS if spider.follows(scope, link)] == LINKS[:followed]
    assert list(filter(scope.covers, LINKS)) == LINKS[:followed]
