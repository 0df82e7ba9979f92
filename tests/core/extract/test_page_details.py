import json

import pytest

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.page_details import detail_changes
from crawlerproj.core.policy.urls import without_noise


def products(**prices):
    graph = [{"name": name, "offers": {"price": price}} for name, price in prices.items()]
    return f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (products(A=1, B=2), products(B=1, A=1), [("data", "B: offers.price", ["2"], ["1"])]),
        (products(A=1), products(Z=1), [("data", "name", ["A"], ["Z"])]),
        (
            "<a href=tel:1>Call</a>",
            "<a href=tel:2>Call</a>",
            [("link", "Call", ["tel:1"], ["tel:2"])],
        ),
        ("<p>", "<a href=x>X</a>", [("link", "X", [], ["http://a.test/x"])]),
        ("<img src=a.png>", "<img src=b.png>", [("image", "", ["a.png"], ["b.png"])]),
        (
            "<b itemprop=price content=1>",
            "<b itemprop=price content=2>",
            [("attribute", "price content", ["1"], ["2"])],
        ),
        ("<meta property=og:title content=A>", "<p>", [("meta", "og:title", ["A"], [])]),
        ("<script type=application/ld+json>{1</script>", "<p>", [("data", "", ["{1"], [])]),
        ("<a class=a href=/?utm_source=1>X</a>", "<a class=b href=/?utm_source=2>X</a>", []),
    ],
)
def test_a_change_beside_the_text_is_named(before, after, changes):
    pages = (read_html(source.encode(), "http://a.test/", None) for source in (before, after))
    assert detail_changes(*pages, without_noise) == changes
