"""A change is what a visitor would notice in the page itself."""

from datetime import UTC, datetime, timedelta

import pytest

from crawlerproj.core.extract.differences import Difference, difference
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.page_view import view_of
from tests.support.shop import about, doc

THEN = datetime(2026, 3, 4, 10, tzinfo=UTC)


def compare(template, old, new, place="main"):
    def view(value):
        parts = {"main": about("tents"), "head": "", "after": ""}
        parts[place] += template.replace("@@", value)
        return view_of(parse(doc("Tents", **parts).encode()))

    return difference(view(old), THEN, view(new), THEN + timedelta(days=1))


@pytest.mark.parametrize(
    ("template", "old", "new", "place"),
    [
        ('<script src="/main-@@.js"></script>', "3f9a1c07", "c81e728d", "head"),
        ('<p class="css-@@">Hello</p>', "1x9k", "7hq2", "main"),
        ('<img src="/logo.png?ver=@@" alt="">', "6.4.1", "6.4.2", "main"),
        ("<p>@@ views</p>", "1,204", "1,311", "main"),
        ("<p>Posted @@ ago</p>", "3 hours", "2 days", "main"),
        ('<input type="hidden" name="t" value="@@">', "a", "b", "main"),
        ('<aside><ul><li><a href="/@@">@@</a></ul></aside>', "maps", "ropes", "after"),
        ("<footer>Made in @@ s</footer>", "0.012", "0.034", "after"),
    ],
)
def test_noise_is_no_change(template, old, new, place):
    assert compare(template, old, new, place) is Difference.NONE


@pytest.mark.parametrize(
    ("template", "old", "new", "place"),
    [
        ("<p>€@@</p>", "19.90", "19.95", "main"),
        ("<p>Open until @@ March 2026</p>", "3", "4", "main"),
        ("<p>@@ left in stock</p>", "3", "2", "main"),
        ('<a href="/@@.pdf">Prices</a>', "2025", "2026", "main"),
        ('<img src="/@@.jpg">', "red", "blue", "main"),
        ("<p><@@>€20</@@></p>", "span", "del", "main"),
        ('<script type="application/ld+json">{"price": @@}</script>', "1", "2", "head"),
        ("<aside>Price: €@@</aside>", "10", "12", "after"),
        ("<footer>Call 020 7946 @@</footer>", "0001", "0002", "after"),
    ],
)
def test_a_small_edit_is_a_change(template, old, new, place):
    assert compare(template, old, new, place) is Difference.CONTENT
