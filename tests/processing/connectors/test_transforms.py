"""Transforms reshape a field's text, and `where` chooses the rows."""

import re

import pytest

from crawlerproj.core.model.connector import Connector
from crawlerproj.processing.connectors import check_connector, entity_extraction
from crawlerproj.processing.connectors.connector_validation import BadConnector
from tests.processing.connectors.test_connectors import SITE, find

PAGE = "<h1>o'NEIL'S 1st SHOP</h1><address>- 1 High St, Leeds, LS1 4AP -</address><i>a</i><i>b2</i>"


def do(kind, **keys):
    return {"do": kind, **{key.rstrip("_"): value for key, value in keys.items()}}


def field(select, *steps, **keys):
    return {"select": select, "transforms": steps, **{k.rstrip("_"): v for k, v in keys.items()}}


def table(**fields):
    return {"type": "t", "name": "n", "fields": fields}


@pytest.mark.parametrize(("rule", "value"), [
    (field("address", do("trim", characters="-")), "1 High St, Leeds, LS1 4AP"),
    (field("i", do("replace", find="a", with_=r"\1.")), r"\1."),
    (field("address", do("replace", find=r".*?(\d) (\w+).*", with_=r"\2 \1", regex=True)),
     "High 1"),
    (field("address", do("extract", pattern=r", (\w+),")), "Leeds"),
    (field("i", do("extract", pattern=r"\d"), all=True, as_="number"), [2]),
    (field("address", do("split", on=","), do("trim", characters="-")),
     ["1 High St", "Leeds", "LS1 4AP"]),
    (field("address", do("split", on=",", take=2)), "Leeds"),
    (field("address", do("split", on=" ", take=-2)), "4AP"),
    (field("i", do("case", to="upper"), do("join", with_=" / "), all=True), "A / B2"),
    (field("h1", do("case", to="title")), "O'Neil's 1st Shop"),
    (field("i", do("template", text="{{{value}}} {later} {url}")), f"{{a}} b2 {SITE}/stores"),
    (field(None, do("template", text="/p/{later}{absent}"), as_="url"), f"{SITE}/p/b2"),
    (field(None, do("template", text="Tel: {absent}")), None),
    (field("q", do("template", text="{later}: {value}")), None),
    (field("q", do("template", text="yes"), do("default", value="no")), "no"),
    (field("i", do("extract", pattern="z"), do("default", value=0), as_="number"), 0),
    (field("i", do("map", values={"a": "x"}), all=True), ["x", "b2"]),
    (field("i", do("map", values={"a": True}, otherwise=""), all=True), ["true"]),
])  # fmt: skip
def test_transforms(rule, value):
    found = find(PAGE, table(f=rule, later="i + i", absent="q"))
    assert (found.entities[0].fields.get("f"), found.problems) == (value, [])


def test_a_value_that_a_step_loses_is_reported():
    cut, missing = field("i", do("split", on=",", take=2)), field("i", do("extract", pattern="z"))
    assert find(PAGE, table(name="h1", cut=cut, missing=missing)).problems == [
        "n: cut: 'a' has no part 2 between ','",
        "n: missing: 'a' does not match the pattern z",
    ]


def test_defaults_and_constants_make_no_record_and_count_as_no_match():
    connector = table(
        phone=field(".phone", do("default", value="none")),
        brand=field(None, do("default", value="Acme")),
        page=field(None, do("template", text="{url}")),
        name="h1",
    )
    assert find("<p>Not found", connector).entities == []
    found = find(PAGE, connector)
    assert list(found.entities[0].fields) == ["phone", "brand", "page", "name"]
    assert list(found.defaulted.values()) == [{"phone"}]


def test_problems_beyond_the_cap_are_counted():
    rows = "".join(f"<li>x{chr(0x100 + n)}" for n in range(25))
    problems = find(rows, table(n=field(".", as_="number")) | {"each": "li"}).problems
    assert (len(problems), problems[-1]) == (21, "and 5 more on this page")


GROWING = {
    "replace": [do("replace", find="a", with_="a" * 500)] * 20,
    "regex": [do("replace", find="(?=(.*))", with_=r"\1" * 250, regex=True)] * 20,
    "template": [do("template", text="{value}" * 70)] * 20,
    "join": [do("split", on="a"), do("join", with_="ab" * 250)] * 10,
}


@pytest.mark.parametrize("name", GROWING)
def test_a_value_cannot_grow_without_bound(name):
    found = find("<p>" + "ab" * 10_000, table(f=field("p", *GROWING[name])))
    assert found.problems == ["n: a field grows larger than can be kept"]


@pytest.mark.parametrize("connector", [
    table(f=field("p", do("extract", pattern="(a|aa)+$"))),
    table(f=field("p", do("replace", find="(a|aa)+$", with_="", regex=True))),
    table(f="p") | {"where": [{"field": "f", "is": "matches", "value": "(a|aa)+$"}]},
])  # fmt: skip
def test_an_endless_pattern_is_stopped(connector, monkeypatch):
    monkeypatch.setattr(entity_extraction, "CUSTOM_CPU_SECONDS", 0.05)
    found = find(f"<p>{'a' * 80}!", connector)
    assert found.problems == ["n: stopped, since it needs too much time for this page"]


ROWS = (
    "<li><b>Desk</b><s>€80</s><i>oak</i><i>New</i><u>3 May 2026</u>"
    "<li><b>Lamp</b><s>€9.50</s><i>tin</i><u>1 Jan 2026</u><li><b>Rug</b>"
)
GOODS = table(name="b", price=field("s::text", as_="price"), tags=field("i", all=True), day="u") | {
    "each": "li"
}


@pytest.mark.parametrize(("where", "names"), [
    ([("name", "equals", "desk")], "Desk"), ([("price", "equals", 9.5)], "Lamp"),
    ([("tags", "differs", "new")], "Lamp Rug"), ([("tags", "contains", "N")], "Desk Lamp"),
    ([("tags", "lacks", "n")], "Rug"), ([("name", "matches", "^[LR]")], "Lamp Rug"),
    ([("price", "filled")], "Desk Lamp"), ([("tags", "empty")], "Rug"),
    ([("price", "above", 9.5)], "Desk"), ([("day", "below", "2026-02-01")], "Lamp"),
    ([("price", "below", 100), ("name", "differs", "Desk")], "Lamp"),
])  # fmt: skip
def test_row_filters(where, names):
    conditions = [dict(zip(("field", "is", "value"), each, strict=False)) for each in where]
    found = find(ROWS, GOODS | {"where": conditions})
    assert [entity.fields["name"] for entity in found.entities] == names.split()
    assert (found.filtered_out, found.problems) == (3 - len(found.entities), [])


def test_a_row_that_is_left_out_for_an_unreadable_value_is_reported():
    found = find(
        "<li><b>Desk</b>", GOODS | {"where": [{"field": "name", "is": "above", "value": 1}]}
    )
    assert (found.entities, found.problems) == ([], ["n: name: 'Desk' is no number"])


def steps(*transforms):
    return table(a="a", f=field("p", do("trim"), *transforms))


def where(**condition):
    return table(a="a") | {
        "where": [{"field": "a"} | {k.rstrip("_"): v for k, v in condition.items()}]
    }


STEP = "fields.f.transforms.1"


@pytest.mark.parametrize(("connector", "key", "message"), [
    (steps(do("strip")), STEP, "fields.f, transform 2: do must be one of trim, replace"),
    (steps({}), STEP, "do is missing"),
    (steps("trim"), STEP, "must be a table"),
    (steps(do("replace", find="a")), STEP, "with is missing"),
    (steps(do("replace", find="", with_="")), STEP, "find must not be empty"),
    (steps(do("extract", patern="a")), STEP, "unknown key patern (did you mean pattern?)"),
    (steps(do("extract", pattern="(")), STEP, "bad regex"),
    (steps(do("replace", find="(a)", with_=r"\2", regex=True)), STEP, "has no group 2"),
    (steps(do("split", on=",", take=0)), STEP, "the first part is 1"),
    (steps(do("map", values={"\0": "a"})), STEP, "NUL"),
    (steps(do("template", text="{a.__class__}")), STEP, "is not {value}, {url} or a field"),
    (steps(do("template", text="{f}")), STEP, "it is made from this field"),
    (steps(do("split", on=",")) | {"id": "f"}, "id", "it gives a list"),
    (table(f={"as": "number"}), "fields.f", "select is missing"),
    (table(f=field(None, do("default", value="x"))), "fields", "needs a selector"),
    (table(f=field("p", region="GB")), "fields.f", 'region needs as = "phone"'),
    (table(f=field("p", as_="phone", region="UK")), "fields.f.region", "such as GB"),
    (table(f=field("p", as_="price", currency="€")), "fields.f.currency", "such as EUR"),
    (where(is_="filled", field="b"), "where.0", "where, condition 1: there is no field 'b'"),
    (where(is_="equals"), "where.0", "equals needs a value"),
    (where(is_="above", value="ten"), "where.0", "must be a number"),
    (where(is_="matches", value="["), "where.0", "bad regex"),
])  # fmt: skip
def test_a_bad_draft_names_its_key(connector, key, message):
    with pytest.raises(BadConnector, match=re.escape(message)) as refusal:
        check_connector(connector)
    assert refusal.value.key == key


def test_new_keys_are_stored_only_when_they_are_used():
    assert check_connector(table(f="p")).model_dump_json() == (
        '{"type":"t","name":"n","pages":["*"],"each":null,"id":null,"fields":{"f":{"select":"p",'
        '"regex":null,"as":"text","all":false,"trim":true,"decimal":null,"format":null,'
        '"refers_to":null}}}'
    )
    connector = check_connector(
        steps(do("join", with_="")) | {"where": where(is_="empty")["where"]}
    )
    assert Connector.model_validate_json(connector.model_dump_json()) == connector
