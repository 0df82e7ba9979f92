"""Clicks on one page must give rules that read the right values on all its sister pages."""

import random
import re

import pytest

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.connectors import check_connector, entities_of, expressions
from crawlerproj.processing.connectors.custom import document_of
from crawlerproj.processing.connectors.picking.nodes import NumberedPage
from crawlerproj.processing.connectors.picking.page_groups import page_groups, paged_lists
from crawlerproj.processing.connectors.picking.picks import Click, pick_field, pick_items
from crawlerproj.processing.connectors.picking.plain_view import plain_view
from tests.support.store_site import TOWNS, phone_of

URL = "https://example.co.uk/stores/a"
FOOTER = '<footer><p>Head office</p><a href="tel:+442079460000">020 7946 0000</a></footer>'


@pytest.fixture(autouse=True)
def with_time_to_spare():
    expressions.allow(60)  # An earlier test's deadline lasts for the whole thread.


def numbered(html):
    return NumberedPage(URL, document_of(parse(html.encode())))


def click(html, text):
    """Find the text in the page as it is shown, as a browser would."""
    page = numbered(html)
    shown = parse(plain_view(page).encode()).css("[data-value]")
    name = next(node.attrs["data-n"] for node in shown if text in node.text())
    return Click(page, page.node_named(name))


def read(html, rule, each=None):
    connector = check_connector({"type": "t", "each": each, "fields": {"f": rule}})
    found = entities_of(parse(html.encode()), b"", URL, [connector])
    return [entity.fields["f"] for entity in found.entities]


def pick(pages, *clicks, **options):
    return pick_field(clicks, [numbered(html) for html in pages[1:]], **options)


def store(n, phone, fax):
    """A third of the stores lack the phone, and some have a notice or another order."""
    notice = "<div><p>Closed on Monday.</p></div>" * (n % 4 == 1)
    parts = [phone.format(n=n, v=phone_of(n)) * (n % 3 != 2), fax.format(n=n, v=phone_of(n + 900))]
    return notice, "".join(parts[:: -1 if n % 5 == 3 else 1])


@pytest.mark.parametrize(
    ("around", "phone", "fax"),
    [
        ("<dl>{}</dl>", "<dt>Phone<dd>{v}", "<dt>Fax<dd>{v}"),
        ("<table>{}</table>", "<tr><td>Tel<td>{v}", "<tr><td>Fax<td>{v}"),
        ("<table>{}</table>", "<tr><th>Phone<td><b>{v}</b>", "<tr><th>Fax<td><b>{v}</b>"),
        ("<div>{}</div>", "<p>Phone: {v}</p>", "<p>Fax: {v}</p>"),
        ("<p>1 High St<br>{}</p>", "Phone: {v}<br>", "Fax: {v}<br>"),
        ("<p>{}</p>", "<b>Phone:</b> {v}<br>", "<b>Fax:</b> {v}<br>"),
        ("<p>{}</p>", "Phone:&nbsp;<span>{v}</span> ", "Fax:&nbsp;<span>{v}</span> "),
        ("<p>{}</p>", "Phone: <!-- -->{v}<br>", "Fax: <!-- -->{v}<br>"),
        ("<div>{}</div>", "<h3>Call us</h3><p>{v}</p>", "<h3>Fax us</h3><p>{v}</p>"),
        ("{}", "<div><p>Phone<p>{v}</div>", "<div><p>Fax<p>{v}</div>"),
        ("<ul>{}</ul>", "<li><i class='fa fa-phone'></i> {v}", "<li><i class='fa fa-fax'></i> {v}"),
        ("<div>{}</div>", "<a href='tel:{v}'>{v}</a>", "<span>{v}</span>"),
        ("{}", "<p itemprop=telephone id=p{n}>{v}</p>", "<p itemprop=faxNumber>{v}</p>"),
        ("{}", "<p class='css-a{n}b7 mt-2 phone'>{v}</p>", "<p class='css-a{n}b7 mt-2'>{v}</p>"),
        ("{}", "<p class=Shop_phone__{n}aB3x>{v}</p>", "<p class=Shop_fax__{n}aB3x>{v}</p>"),
        ("{}", "<p data-testid=phone>{v}</p>", "<p data-testid=fax>{v}</p>"),
    ],
)  # fmt: skip
def test_one_click_gives_the_phone_and_never_another_number(around, phone, fax):
    stores = [store(n, phone, fax) for n in range(9)]
    pages = [
        f"<main><h1>{TOWNS[n]}</h1>{notice}{around.format(numbers)}</main>{FOOTER}"
        for n, (notice, numbers) in enumerate(stores)
    ]
    picked = pick(pages, click(pages[0], phone_of(0)))
    assert [read(page, picked["rule"]) for page in pages] == [
        [f"+44113496000{n}"] * (n % 3 != 2) for n in range(9)
    ], picked
    assert picked["name"] == "phone"


@pytest.mark.parametrize(
    "hours",
    [
        "<table><tr><td>Mon-Fri<td>9am - 5pm<tr><td>Sun<td>Closed</table>",
        "<h3>Hours</h3><ul><li><span>Mon-Fri</span><span>9am - 5pm</span><li>Sun Closed</ul>",
        "<dl><dt>Mon-Fri<dd>9am - 5pm<dt>Sun<dd>Closed</dl>",
        "<p>Mon-Fri: 9am - 5pm<br>Sun: Closed</p>",
        "<div><h3>Opening hours</h3><p>Mon-Fri 9am - 5pm</p><p>Sun Closed</p></div>",
    ],
)
@pytest.mark.parametrize("text", ["Mon-Fri", "9am", "Closed"])
def test_a_click_in_opening_hours_takes_the_whole_week(hours, text):
    html = f"<h1>Leeds</h1><p>1 High Street</p>{hours}"
    picked = pick([html], click(html, text))
    assert picked["name"] == "hours"
    assert read(html, picked["rule"]) == ["Mo-Fr 09:00-17:00; Su closed"]


def test_a_pick_is_widened_narrowed_and_read_from_a_link_or_image():
    html = """<h1>Leeds</h1><div><address>1 High St<br>Leeds LS1</address><p>Rear door</p></div>
    <a href="/map?1"><b>Directions</b></a><img src="data:," data-src="/1.jpg" alt="Front">
    <a href="mailto:a@example.com">Write to us</a><a href="tel:+441134960000">Call</a>
    <p><span>£</span><span>32</span><span>.99</span></p>"""

    def value(text, **options):
        picked = pick([html], click(html, text), **options)
        return picked["name"], *read(html, picked["rule"])

    assert value("High St") == ("address", "1 High St, Leeds LS1")
    assert value("LS1", level=0)[1] == "Leeds LS1"
    assert value("LS1", level=2)[1] == "1 High St, Leeds LS1, Rear door"
    assert value("Directions", take="href") == ("link", "https://example.co.uk/map?1")
    assert value("Front") == ("image", "https://example.co.uk/1.jpg")
    assert value("Write") == ("email", "a@example.com")
    assert value("32") == ("price", {"amount": 32.99, "currency": "GBP"})
    assert value("Call") == ("phone", "+441134960000")


def test_a_second_click_corrects_a_selector():
    old = [f"<h1>{n}</h1><p class=boss>Pat {n}</p>" for n in "AB"]
    new = "<h1>C</h1><dl><dt>Cook<dd>Kim<dt>Manager<dd>Pat C</dl>"
    pages = [*old, new]
    first = click(old[0], "Pat")
    assert read(new, pick(pages, first)["rule"]) == []
    for picked in (
        pick(pages, first, click(new, "Pat")),
        pick(pages, click(new, "Pat"), extends=".boss"),
    ):
        assert [read(page, picked["rule"]) for page in pages] == [["Pat A"], ["Pat B"], ["Pat C"]]


def test_a_page_without_the_value_corrects_a_selector():
    has, lacks = "<div class=offer><p class=note>Sale</p></div>", "<p class=note>Closed</p>"
    picked = pick_field([click(has, "Sale"), Click(numbered(lacks), None)], [])
    assert (read(has, picked["rule"]), read(lacks, picked["rule"])) == (["Sale"], [])
    with pytest.raises(BadInput, match="no selector fits"):
        pick_field([click(has, "Sale"), Click(numbered(has), None)], [])


def test_all_matches_are_the_clicked_value_and_its_like():
    html = "<ul><li>Home<li>Stores</ul><h2>Services</h2><ul><li>Cafe<li>Bakery<li>Parking</ul>"
    picked = pick([html], click(html, "Bakery"), every=True)
    assert read(html, picked["rule"] | {"all": True}) == [["Cafe", "Bakery", "Parking"]]


@pytest.mark.parametrize(
    ("around", "item"),
    [
        ("<ul>{}</ul>", "<li><a href=/s>{name}</a> <span>{phone}</span>"),
        ("<table><tr><th>Store<th>Phone{}</table>", "<tr><td>{name}<td>{phone}"),
        ("<table><tr><td colspan=2>North{}</table>", "<tr><td>{name}<td>{phone}"),
        ("<div class=row>{}</div>", "<div class=card><h3>{name}</h3><p>{phone}</div>{row}"),
        ("<div>{}</div>", "<div><h3>{name}</h3><p><b>Town:</b> X<p><b>Tel:</b> {phone}</div>"),
        ("<dl>{}</dl>", "<dt>{name}<dd>{phone}"),
        ("<div>{}</div>", "<h3>{name}</h3><p>1 High St</p><p>{phone}</p>"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("clicked", [[1], [0, 4]])
def test_a_click_in_one_item_or_two_finds_the_list(around, item, clicked):
    rows = ("", "", "</div><div class=row>")
    items = (item.format(name=TOWNS[n], phone=phone_of(n), row=rows[n % 3]) for n in range(7))
    menu = "<nav><ul><li><a href=/>Home</a><li><a href=/s>Stores</a></ul></nav>"
    html = f"{menu}<main>{around.format(''.join(items))}</main>{FOOTER}"
    page = numbered(html)
    nodes = (click(html, TOWNS[n]) for n in clicked)
    clicks = [Click(page, page.node_named(each.page.name_of(each.node))) for each in nodes]
    each = pick_items(clicks, [])["each"]

    def column(text):
        return read(html, pick([html], click(html, text), each=each)["rule"], each)

    assert column(TOWNS[3]) == TOWNS[:7], each
    assert column(phone_of(5)) == [f"+44113496000{n}" for n in range(7)]


def test_a_column_is_found_by_its_heading():
    pages = [
        "<table><tr><th>Store<th>Town<tr><td>A<td>Leeds<tr><td>B<td>York</table>",
        "<table><tr><th>Town<th>Store<tr><td>Hull<td>C<tr><td>Bath<td>D</table>",
    ]
    picked = pick(pages, click(pages[0], "Leeds"), each="tr")
    assert picked["name"] == "town"
    assert read(pages[1], picked["rule"], "tr:has(td)") == ["Hull", "Bath"]


def test_any_value_of_any_page_can_be_picked():
    chance = random.Random(17)
    tags = ["div", "p", "span", "b", "li", "dt", "dd", "h2", "x-y", "o:p", "a", "td", "table"]
    names = ["a", "1st", "md:flex", "é", "it's", 'a"b', "a]", "\\", "-", "phone"]
    words = ["Phone:", 'it\'s "so":', "x", "a\xa0b:", "\xa0", "<br>", "<!-- c -->", "&lt;i&gt;"]

    def markup(depth):
        tag, name = chance.choice(tags), chance.choice(names).replace('"', "&quot;")
        inner = (markup(depth - 1) if depth else f"v{chance.randrange(10**6)}" for _ in range(2))
        key = chance.choice(["class", "id", "itemprop", "data-k"])
        return f'{chance.choice(words)}<{tag} {key}="{name}">{" ".join(inner)}</{tag}>'

    for _ in range(40):
        html = markup(3)
        text = chance.choice(re.findall(r"v\d+", html))
        clicked = click(html, text)
        select = pick([html], clicked, level=0)["rule"]["select"]
        assert read(html, select) == [clicked.node.text], html


@pytest.mark.parametrize(
    ("paths", "groups"),
    [
        ("/ /stores/ /stores/a /stores/b /stores/c", {"/stores/*": 3}),
        ("/s/ /s/a/ /s/b/", {"/s/*/": 2}),
        ("/s/uk/a.html /s/uk/b.html /s/de/c.html", {"/s/*/*.html": 3, "/s/uk/*.html": 2}),
        ("/shop?id=1 /shop?id=2 /shop", {"/shop?id=*": 2}),
        ("/store-a /store-b /about", {"/*": 3, "/store-*": 2}),
        ("/leeds/contact /york/contact", {"/*/contact": 2}),
        ("/s/ /s/no-1 /s/no-2 /s/no-3 /s/no-4 /s/no-5", {"/s/no-*": 5}),
    ],
)
def test_sister_pages_are_grouped(paths, groups):
    found = page_groups([f"https://example.com{path}" for path in paths.split()])
    assert {glob: len(urls) for glob, urls in found.items()} == groups


@pytest.mark.parametrize(
    ("paths", "lists"),
    [
        ("/s /s?page=2 /s?page=3 /s/leeds", {("/s", "/s?page=*"): 3}),
        ("/s/ /s/page/2/ /s/leeds/", {("/s/", "/s/page/*/"): 2}),
        ("/s?q=a /s?p=2&q=a", {("/s?q=a", "/s?p=*&q=a"): 2}),
        ("/s.html /s-page-2.html", {("/s.html", "/s-page-*.html"): 2}),
        ("/s /s?offset=20 /s?offset=40", {("/s", "/s?offset=*"): 3}),
        ("/s /s?page=1 /s?page=2", {("/s", "/s?page=*"): 3}),
        ("/ /?p=2 /?p=812 /shop/p/1 /shop/p/2", {}),
    ],
)
def test_a_paged_list_includes_its_first_page(paths, lists):
    found = paged_lists([f"https://example.com{path}" for path in paths.split()])
    assert {globs: len(urls) for globs, urls in found.items()} == lists


def test_lines_are_set_apart_once():
    html = "<address><p>1 High\nSt,<br><br></p><p><b>Leeds</b> LS1</p></address>"
    assert read(html, {"select": "address", "lines": ", "}) == ["1 High St, Leeds LS1"]
