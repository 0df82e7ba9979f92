"""A change is what a visitor would notice in the page itself."""

from datetime import UTC, datetime, timedelta

import pytest

from crawlerproj.core.extract.differences import Difference, difference
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.page_view import view_of
from tests.support.shop import about, doc

THEN = datetime(2026, 3, 4, 10, tzinfo=UTC)


def compare(template, old, new, place="main", keep=()):
    def view(value):
        parts = {"main": about("tents"), "head": "", "after": ""}
        parts[place] += template.replace("@@", value)
        return view_of(parse(doc("Tents", **parts).encode()), keep=keep)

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


def teasers(card):
    return "".join(card.replace("%", f"@@{n}") for n in range(3))


@pytest.mark.parametrize(
    "template",
    [
        "<p>Tickets: £@@ when booked online</p>",
        "<p>Tageskarte @@ Euro online</p>",
        "<li>@@ downloads per month</li>",
        "<li><span>@@ downloads</span> per month</li>",
        "<li><span>Up to</span> <span>@@ downloads</span></li>",
        "<li>@@00 downloads</li>",
        "<p>Maximum @@ visitors per patient</p>",
        "<p>The pass includes @@ visits.</p>",
        "<p>Stornierung nur vor @@ Tagen möglich</p>",
        "<p>Your last tattoo was over @@ months ago</p>",
        "<p>@@日前までにご予約ください</p>",
        "<p>Payments are processed in 0.@@ seconds</p>",
        '<div class="countdown-banner">Sale ends @@ May</div>',
        '<section id="recommended-dosage"><h2>Dose</h2><p>Take @@ drops.</p></section>',
        '<div class="plan recommended"><div>$@@</div><div><a href="/buy">Buy</a></div></div>',
        '<ul id="recommendations"><li>Rest for @@ days, as <a href="/a">the guide</a> says</ul>',
        '<div class="job-advert">We need a cook for the summer. <a href="/@@">Apply</a></div>',
        '<div class="ad-description"><img src="/bike-@@.jpg"></div>',
        '<div class="cookie-policy"><p>We keep them for @@ days.</p></div>',
        '<img src="/assets/tent-3f9a1c@@.jpg">',
        "<table><tr><th>Price<th>Views<tr><td>@@<td>7</table>",
        "<form><label>1 + @@ =</label><label>2 + 2 =</label></form>",
    ],
)
def test_what_only_resembles_noise_is_a_change(template):
    assert compare(template, "12", "15") is Difference.CONTENT


@pytest.mark.parametrize(
    ("template", "old", "new"),
    [
        ("<aside><p>@@</p></aside>", "In stock", "Sold out"),
        ('<aside><div>@@ <a href="/cart">Buy</a></div><div>Hi</div></aside>', "In stock", "Gone"),
        ('<aside><ul><li><a href="/@@.pdf">Form</a><li><a href="/a">A</a></ul></aside>', "a", "b"),
        ('<aside><img src="/@@.jpg"></aside>', "red", "blue"),
        ("<header><h2>The pool is @@</h2></header>", "open", "closed until further notice"),
        ('<header>The pool is now <a href="/pool">@@</a></header>', "open", "closed"),
        (
            '<footer><div><p>Visit us at @@</p><a href="/map">Map</a></div>'
            '<div><ul><li><a href="/a">A</a><li><a href="/b">B</a></ul></div></footer>',
            "12 High Street",
            "4 Mill Lane",
        ),
        ("<footer>@@ | Made in 0.012 s</footer>", "Leeds", "York"),
        ("<aside>@@</aside>", "March 3", "April 9"),
        ("<aside>@@</aside>", "2027年3月1日", "2027年4月1日"),
        ("<aside>Deadline: @@ March 2026</aside>", "4", "5"),
        ("<aside>Ends @@ May, 23:59:59</aside>", "4", "5"),
        ("<aside>Rs. @@</aside>", "500", "900"),
        ("<aside>@@ Kč</aside>", "500", "900"),
    ],
)
def test_an_edit_around_the_content_is_a_change(template, old, new):
    assert compare(template, old, new, "after") is Difference.CONTENT


@pytest.mark.parametrize("place", ["main", "after"])
@pytest.mark.parametrize(
    "template",
    [
        "<p>It is currently Tue Dec 29, 2026 10:@@ pm</p>",
        "<footer>All times are GMT. The time now is 10:@@ PM.</footer>",
        "<p>Page created in 0.0@@ seconds with @@ queries.</p>",
        "<p>@@ days, @@ hours ago</p>",
        "<p>Posted @@ hours ago by Ann</p>",
        "<p>@@ часов назад</p>",
        "<p>@@ ore fa</p>",
        "<p>@@ uur geleden</p>",
        "<p>há @@ horas</p>",
        "<p>@@時間前</p>",
        "<p>By Ann · @@ views · @@ comments</p>",
        "<p><span>By Ann</span> <span><b>@@</b> views</span></p>",
        "<p>@@ people are viewing this right now</p>",
        '<span><i class="fa fa-eye"></i> @@</span>',
        '<div class="countdown">Ends in 2 days @@ hours</div>',
        "<dl><dt>Views</dt> <dd>@@</dd></dl>",
        '<table><tr><th colspan="2">Topic<th>Views<tr><td>1<td>Hello<td>@@</table>',
        "<form><label>What is @@ + 5?</label><input></form>",
        '<form><img src="/captcha/@@"><input></form>',
        '<form><div style="display:none"><label>Field @@</label><input></div></form>',
        '<img src="/assets/logo-3f9a1c@@.svg">',
        '<img src="/_next/image?url=%2Fa.png&w=640&dpl=dpl_@@">',
        '<div class="ad">Advertisement <a href="/go/@@"><img src="/@@.png"></a></div>',
        '<div class="related"><article><h3><a href="/@@">@@</a></h3><p>€@@</p></article></div>',
        '<div class="related">' + teasers('<div><h3>%</h3><a href="/%">More</a></div>') + "</div>",
        "<aside><ul>" + teasers('<li><b>Ann %</b> on <a href="/%">Post %</a>') + "</ul></aside>",
        "<aside><ul>" + teasers('<li><a href="/a">News</a> (%)') + "</ul></aside>",
    ],
)
def test_what_moves_by_itself_is_no_change(template, place):
    assert compare(template, "12", "15", place) is Difference.NONE


@pytest.mark.parametrize(
    ("template", "old", "new"),
    [
        ("<header>@@ March 2026</header>", "Wednesday, 4", "Thursday, 5"),
        ('<div id="cookie-banner">@@</div>', "We use cookies.", ""),
        ("<footer>Build @@</footer>", "3f9a1c0", "c81e728"),
        (
            "<aside><table><caption>@@</caption><tr>"
            + "".join(f"<td>{day}" for day in range(1, 31))
            + "</table></aside>",
            "March",
            "April",
        ),
    ],
)
def test_todays_date_and_the_build_are_no_change(template, old, new):
    assert compare(template, old, new, "after") is Difference.NONE


@pytest.mark.parametrize(
    "template",
    ["<p>@@ views</p>", '<p class="views">@@</p>', teasers('<li><a href="/%">Post</a></li>')],
)
def test_what_is_kept_always_counts(template):
    assert compare(template, "12", "15", keep=["main"]) is Difference.CONTENT


def test_a_new_link_in_a_blogs_calendar_is_no_change():
    days = "".join(f"<td>{day}" for day in range(3, 31))
    calendar = f'<aside><table><tr><td><a href="/1">1</a><tr><td>@@{days}</table></aside>'
    assert compare(calendar, "2", '<a href="/2">2</a>', "after") is Difference.NONE
