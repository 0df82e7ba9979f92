"""Custom connectors select, convert and validate fields."""

import json
import re
import tomllib
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.policy.scope import applies
from crawlerproj.processing.connectors import (
    as_json_ld,
    check_connector,
    entities_of,
    entity_extraction,
    searchable,
)
from crawlerproj.processing.connectors.dates import iso_date
from crawlerproj.processing.connectors.values import number
from tests.support.cli import ROOT

SITE = "https://shop.example"
LIST = {
    "type": "store",
    "each": "li",
    "id": "code",
    "fields": {"code": "::attr(data-code)", "name": "h2::text"},
}


def find(html, *tables, path="/stores"):
    connectors = [check_connector(table) for table in tables]
    return entities_of(parse(html.encode()), html.encode(), SITE + path, connectors)


def stores(**names):
    return "".join(
        f"<li data-code={code}><h2 data-code=x>{name}</h2>" for code, name in names.items()
    )


def test_an_id_is_the_same_after_edits_on_other_pages_and_in_references():
    leeds, lyon = find(stores(a="Leeds", b="Lyon"), LIST).entities
    assert (leeds.fields, leeds.source) == ({"code": "a", "name": "Leeds"}, "store on *")
    moved = find(stores(b="Lyon", a="Central"), LIST, path="/2").entities
    assert [entity.id for entity in moved] == [lyon.id, leeds.id]
    detail = {"type": "store", "id": "code", "fields": {"code": "h1"}}
    job = {"type": "job", "fields": {"at": {"select": "h1", "refers_to": "store"}}}
    store, job = find("<h1> a </h1>", detail, job, path="/a").entities
    assert (store.id, job.references) == (leeds.id, {"at": [leeds.id]})
    assert as_json_ld(job)["at"] == {"@id": as_json_ld(leeds)["@id"]}


def test_the_manuals_example_gives_what_it_shows():
    blocks = dict(
        re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/connectors.md").read_text(), re.S)
    )
    (table,) = tomllib.loads(blocks["toml"])["crawler"][0]["connector"]
    shown, page = (
        json.loads(blocks["json"]),
        f"<a href=tel:1>Head office</a>{blocks['html']}".encode(),
    )
    found = entities_of(parse(page), page, shown["url"], [check_connector(table)])
    assert (list(map(asdict, found.entities)), found.problems) == ([shown], [])


def test_a_connector_named_faq_may_have_any_fields():
    table = {"type": "faq", "name": "faq", "fields": {"q": "h2", "a": "p"}}
    (entity,) = find("<h2>Returns</h2><p>Within 30 days", table).entities
    assert searchable(entity) == ("Returns", "Within 30 days")


def test_items_without_an_id():
    html = stores(a="Leeds") + "<li><h2>Nowhere</h2><li><h2>Elsewhere</h2><li>"
    found = find(html, LIST)
    assert (len(found.entities), found.problems) == (
        1,
        ["store on *: an item has no code, which is its id"],
    )
    assert len({entity.id for entity in find(html, {**LIST, "id": None}).entities}) == 3


PAGE = (
    "<base href=/x/><h1> Zoë <b>K</b>ay<script>no</script></h1><a href=b#c>Go</a><p>1.299,00 €</p>"
    "<dl><dt>Opened<dd>3 March 2026<dt>Tags<dd>a//[1], b2</dl><table><tr><td>1<td>2</table>"
)


@pytest.mark.parametrize(("rule", "value"), [
    ("h1", "Zoë Kay"),
    ("h1::text", "Zoë"),
    ({"select": "h1::text", "trim": False}, " Zoë "),
    ({"select": "h1 b", "as": "html"}, "<b>K</b>"),
    ({"select": "a::attr(href)", "as": "url"}, SITE + "/x/b#c"),
    ({"select": "//p", "as": "number"}, 1299.0),
    ({"select": "//dt[.='Opened']/following-sibling::dd[1]", "as": "date"}, "2026-03-03"),
    ({"select": "//dl//dd[contains(., '//[1]')]", "regex": r"([ab])\S", "all": True}, ["a", "b"]),
    ({"select": "xpath:count(//td)", "as": "number"}, 2),
    ("(//td)[last()]/text()", "2"),
    ("tbody tr > td:nth-child(2), dt + q", "2"),
    ("tr", "1 2"),
    ("(//q | //b/.. | //td)[1]", "Zoë Kay"),
])  # fmt: skip
def test_fields(rule, value):
    found = find(PAGE, {"type": "t", "fields": {"f": rule, "absent": "blink"}})
    assert ([entity.fields for entity in found.entities], found.problems) == ([{"f": value}], [])


def test_a_bad_value_is_left_out_and_reported():
    found = find(
        PAGE, {"type": "t", "name": "n", "fields": {"a": "a", "f": {"select": "a", "as": "number"}}}
    )
    assert (found.entities[0].fields, found.problems) == ({"a": "Go"}, ["n: f: 'Go' is no number"])


@pytest.mark.parametrize(("text", "value"), [
    ("$1,299", 1299), ("1.299 €", 1299), ("1 299,5 kr", 1299.5), ("CHF 1'299.50", 1299.5),
    ("-$5", -5), ("No-5", 5), ("0.125", 0.125), ("1,23,456", 123456), ("$.99", 0.99), ("5 km", 5),
    ("1 ½", 1.5), ("2¾ cups", 2.75), ("⅛", 0.125), ("-1½", -1.5), ("10m²", 10),
])  # fmt: skip
def test_numbers(text, value):
    assert number(text) == value


@given(st.integers(-(10**12), 10**12))
def test_a_price_reads_the_same_in_either_style(cents):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(".,", ",."))
    assert number(english) == number(german) == number(german, ",") == cents / 100


@pytest.mark.parametrize(("text", "value"), [
    ("Posted on March 3rd, 2026 at 7:30 pm", "2026-03-03T19:30:00"), ("3. März 2026", "2026-03-03"),
    ("2026-03-04T10:00Z", "2026-03-04T10:00:00+00:00"),
    ("04.03.2026 10:00-12:00", "2026-03-04T10:00:00"),
    ("Tue, 03 Mar 2026 10:00:00 +0100", "2026-03-03T10:00:00+01:00"), ("12/25/2026", "2026-12-25"),
    ("3 March 2027 7:00 - 9:00pm", "2027-03-03T19:00:00"),
    ("3 March 2027, 11-1pm", "2027-03-03T11:00:00"),
    ("3 March 2027 10:30 to 1am", "2027-03-03T22:30:00"),
    ("3 March 2027 7:00 -10:00pm", "2027-03-03T19:00:00"),
    ("3 March 2027 10:00:00-12:00:00", "2027-03-03T10:00:00"),
    ("3 Mar 2027 7.30pm", "2027-03-03T19:30:00"), ("3 mars 2027 à 19h30", "2027-03-03T19:30:00"),
    ("2027-03-03 19:00+01:00", "2027-03-03T19:00:00+01:00"),
    ("2027-03-03 19:00 -0500", "2027-03-03T19:00:00-05:00"),
    ("2027-03-03 19:00:00.5-05:00", "2027-03-03T19:00:00-05:00"),
    ("3 March 2027 7-9pm (GMT+5:30)", "2027-03-03T19:00:00+05:30"),
    ("2027-03-03 19:00:00 +0100 CET", "2027-03-03T19:00:00+01:00"),
    ("3 March 2027 7:00 and 9:00pm", "2027-03-03T19:00:00"),
    ("3 March 2027 19:00 UTC-5", "2027-03-03T19:00:00-05:00"),
    ("3 March 2027 19:00 +18 only", "2027-03-03T19:00:00"), ("19:30, 3 March 2027", "2027-03-03"),
])  # fmt: skip
def test_dates(text, value):
    assert iso_date(text) == value


@pytest.mark.parametrize("text", [
    "3\u20135 March 2027", "28 February - 3 March 2027", "Feb 28 to March 3, 2027", "3.-5.3.2027",
    "Wed 3rd - Fri 5th March 2027", "3 & 4 March 2027", "du 3 au 5 mars 2027",
    "3 March 2027 until 5 March", "2027-03-03/05", "28 Feb, 7pm - 3 March 2027",
    "2027-03-03 19:00-05:00", "3 March 2027 8:00 till late", "28.02. - 03.03.2027",
])  # fmt: skip
def test_a_range_of_days_or_a_time_in_doubt_is_refused(text):
    with pytest.raises(ValueError, match=r"several dates|ambiguous"):
        iso_date(text)


def test_items_that_share_an_id_but_differ_are_reported():
    jobs = {"type": "job", "name": "n", "each": "li", "id": "title"}
    jobs["fields"] = {"title": "h2", "town": "p"}
    found = find("".join(f"<li><h2>Cook</h2><p>Town {n}" for n in range(20)), jobs)
    assert found.problems == [
        "n: 19 items are lost, since items with the same title, such as 'Cook', differ in town: "
        "choose another id, which no two items share"
    ]
    assert find("<li><h2>Cook</h2>" + "<li><h2>Cook</h2><p>Leeds" * 2, jobs).problems == []


def test_what_is_in_doubt_is_refused_unless_an_option_settles_it():
    for text in ("1,299", "1.299", "$1.299", "4 of 5", "1.2k", "1.2.3", "free"):
        with pytest.raises(ValueError):
            number(text)
    for text in ("03/04/2026", "March 2026", "31 Feb 2026", "1/2/26", "2026-01-01 to 2026-01-02"):
        with pytest.raises(ValueError):
            iso_date(text)
    assert (number("1,299", ","), number("1,299", ".")) == (1.299, 1299)
    assert iso_date("03/04/2026", "%d/%m/%Y") == "2026-04-03"


@pytest.mark.parametrize(("change", "message"), [
    ({"eech": "li"}, "unknown key eech (did you mean each?)"),
    ({"id": "sku"}, "id: 'sku' is none of the fields"),
    ({"each": "li["}, "each: bad CSS selector"),
    ({"each": "li::text"}, "each: must select elements"),
    ({"pages": "stores"}, "pages: each must be a path"),
    ({"fields": {"code": "//a["}}, "fields.code: bad XPath"),
    ({"fields": {"code": "//a[document('x')]"}}, "document() is no function"),
    ({"fields": {"code": "//a[re:test(., 'x')]"}}, "re:test() is no function"),
    ({"fields": {"code": 3}}, "fields.code: must be a selector or a table"),
    ({"fields": {"code": "a", "a.b": "a"}}, "fields: 'a.b' must be"),
    ({"fields": {"code": {"select": "a", "regx": "."}}},
     "fields.code: unknown key regx (did you mean regex?)"),
    ({"fields": {"code": {"select": "a", "as": "int"}}}, "fields.code: as: must be 'text'"),
    ({"fields": {"code": {"select": "a", "regex": "("}}}, "fields.code.regex: bad regex"),
    ({"fields": {"code": {"select": "a", "regex": "(a{999}){999}"}}}, "counted repeats"),
    ({"fields": {"code": {"select": "a", "as": "date", "format": "%d"}}},
     "fields.code.format: must have"),
])  # fmt: skip
def test_a_bad_connector_is_refused_with_the_key_and_the_cause(change, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        check_connector(LIST | change)


def test_a_page_too_large_for_selectors_is_reported():
    found = find(stores(a="Leeds") + "<br>x" * 50_000, LIST)
    assert found.entities == []
    assert "more than 100,000 nodes" in found.problems[0]


def test_a_connector_survives_storage_and_applies_by_its_globs():
    connector = check_connector(LIST | {"pages": ["/stores*", "/?shop=*"]})
    assert Connector.model_validate_json(connector.model_dump_json()) == connector
    assert check_connector(connector.model_dump(mode="json")) == connector
    paths = ("/stores/1", "/?shop=1", "/xshop=1", "/a/stores")
    assert [applies(connector, SITE + path) for path in paths] == [True, True, False, False]


@pytest.mark.parametrize("rule", [
    "//*[count(//*[count(//*[count(//*[@x])])])]",
    "//*/following::*/preceding::*/following::*",
    {"select": "p", "regex": "(a|aa)+$"},
])  # fmt: skip
def test_an_endless_expression_is_stopped_and_the_next_connector_runs(rule, monkeypatch):
    monkeypatch.setattr(entity_extraction, "CUSTOM_CPU_SECONDS", 0.2)
    html = f"<p>{'a' * 80}!</p>{'<br>' * 2000}{stores(a='Leeds')}"
    found = find(html, {"type": "slow", "fields": {"f": rule}}, LIST)
    assert [entity.type for entity in found.entities] == ["store"]
    assert found.problems == ["slow on *: stopped, since it needs too much time for this page"]
