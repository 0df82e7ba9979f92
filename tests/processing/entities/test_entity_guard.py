"""Losses are held, confirmed or discarded, and the feed tells what changed by field."""

import pytest

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.loops import catch_up
from tests.support.knowledge import client_of, save
from tests.support.site import Says, html

CONNECTOR = """
[[crawler.connector]]
type = "location"
pages = "/s*"
fields = { name = "h1", phone = ".phone" }
"""


def store(n, tag="phone", phone=None):
    return f"<title>Shop {n}</title><h1>Town {n}</h1><p class={tag}>{phone or f'0113 {n}'}</p>"


class Shops:
    """Twenty stores and twenty other pages, so that the pages' own guard stays out of it."""

    def __init__(self, cli, client, serve):
        self.cli, self.client, self.cursor = cli, client, 0
        self.site = serve({f"/s/{n}": store(n) for n in range(20)})
        self.site.routes |= {f"/blog/{n}": html(f"Post {n}") for n in range(20)}
        self.site.routes["/"] = html("Home", *self.site.routes)
        self.crawler = save(cli, self.site.url, CONNECTOR)

    def run(self, **pages):
        self.site.routes |= {f"/s/{name[1:]}": page for name, page in pages.items()}
        self.cli.run("run", self.cli.name, "--no-process")
        return self.process()

    def process(self):
        catch_up(self.cli.backends, self.crawler, lambda: None)
        found = [entity["fields"] for entity in self.client.entities(self.cli.name)]
        return len(found), sum("phone" in fields for fields in found)

    def save(self, more):
        self.crawler = save(self.cli, self.site.url, more)
        self.cli.backends.records.holds.request(self.crawler.id)
        return self.process()

    def news(self):
        found = list(self.client.changes(self.cli.name, after=self.cursor, entities=True))
        self.cursor = found[-1]["id"] if found else self.cursor
        return [(change["outcome"], change["fields"]) for change in found]

    def incidents(self):
        return [
            each.condition.kind for each in self.cli.backends.records.alerts.open(self.crawler.id)
        ]

    def holds(self):
        return [(h["state"], h["field"], h["count"]) for h in self.client.held(self.cli.name)]


@pytest.fixture
def shops(cli, serve):
    with client_of(cli) as client:
        yield Shops(cli, client, serve)


def test_a_redesign_is_held_until_it_is_mended_discarded_or_confirmed(cli, shops):
    assert shops.run() == (20, 20) and len(shops.news()) == 20
    renamed = {f"n{n}": store(n, "tel") for n in range(8)}
    assert shops.run(**renamed, n19=store(19, phone="999")) == (20, 20)
    assert shops.news() == [("changed", {"phone": {"before": "0113 19", "after": "999"}})]
    assert (shops.holds(), shops.incidents()) == ([("held", "phone", 8)], ["field_empty"])
    assert cli.run("executions", cli.name, "--json").json[-1]["warnings"] == {"records_held": 8}
    [hold] = shops.client.held(cli.name)
    listed = cli.run("held", cli.name, hold["id"], "--json").json
    assert sorted(each["before"] for each in listed) == [f"0113 {n}" for n in range(8)]

    assert shops.save(CONNECTOR.replace('".phone"', '".phone, .tel"')) == (20, 20)
    assert (shops.holds(), shops.news(), shops.incidents()) == ([], [], [])
    assert shops.save(CONNECTOR) == (20, 20)
    assert shops.client.discard(cli.name)["warnings"] == {}

    gone = {f"n{n}": Says(status=404) for n in range(10, 16)}
    assert shops.run(**gone, n0=store(0, "tel", "new")) == (20, 20)
    assert shops.holds() == [("held", None, 6), ("kept", "phone", 8)]
    assert shops.incidents() == ["records_held"]
    assert shops.save(CONNECTOR.replace('"/s*"', '["/s*", "/shops*"]')) == (20, 20)
    assert "remove 6 of 20 location records" in cli.run("confirm", cli.name).stderr
    assert shops.process() == (14, 14) and {outcome for outcome, _ in shops.news()} == {"removed"}
    shops.client.confirm(cli.name, shops.client.held(cli.name)[0]["id"])
    assert (shops.process(), shops.holds(), len(shops.news())) == ((14, 6), [], 8)
    assert len(shops.client.search(cli.name, "0113", type="location")) == 5


def test_few_or_intended_losses_pass_and_confirmed_pages_take_their_records(cli, shops):
    shops.run()
    moved = {f"n{n}": Says(status=301, headers={"Location": f"/s/{n}/"}) for n in range(6)}
    shops.site.routes |= {f"/s/{n}/": store(n) for n in range(6)}
    assert shops.run(**moved, n18=store(18, "tel"), n19=Says(status=404)) == (19, 18)

    # Until the next full execution, small losses add up, as those of fast passes do.
    def all_but(*numbers):
        others = " and ".join(f". != '0113 {n}'" for n in numbers)
        return CONNECTOR.replace(".phone", f"//p[@class='phone'][{others}]")

    assert shops.save(all_but(1, 2, 3)) == (19, 15)
    assert shops.save(all_but(1, 2, 3, 4, 5)) == (19, 15) and shops.holds() == [
        ("held", "phone", 2)
    ]
    assert shops.save(f"max_loss = 50\n{all_but(1, 2, 3, 4, 5)}") == (19, 13)
    assert shops.save(CONNECTOR.replace(', phone = ".phone"', "")) == (19, 0)

    shops.site.routes = {"/": shops.site.routes["/"]}
    assert shops.run() == (19, 0)
    assert shops.client.confirm(cli.name)["warnings"] == {}
    assert shops.process() == (0, 0)


def test_pages_that_become_copies_and_a_faulty_edit_are_held_but_a_filter_is_not(shops):
    shops.run()
    assert shops.save(CONNECTOR + 'each = "//body[contains(., \'Town 1\')]"\nid = "name"')[0] == 20
    assert shops.holds() == [("held", None, 9)]
    only = 'where = [{ field = "name", is = "contains", value = "Town 1" }]'
    assert (shops.save(CONNECTOR), shops.save(CONNECTOR + only)) == ((20, 20), (11, 11))
    shell = "<title>Shop</title><h1>Town 1 is loading</h1><p>" + "Please wait for the details. " * 9
    assert shops.run(**{f"n{n}": shell for n in range(10, 18)})[0] == 11
    assert shops.holds() == [("held", None, 7)]


@pytest.mark.parametrize("store_and_call", ["changes append", "entities mark_reported"])
def test_an_outage_while_reporting_loses_and_doubles_no_change(cli, shops, store_and_call):
    name, call = store_and_call.split()
    target = getattr(cli.backends.records, name)
    real = getattr(target, call)

    def then_fail(crawler, items, **more):
        real(crawler, items, **more)
        if call == "mark_reported" or more.get("key"):
            delattr(target, call)
            raise Unavailable("the reply was lost")

    setattr(target, call, then_fail)
    with pytest.raises(Unavailable):
        shops.run()
    shops.run(n1=store(1, phone="2"))
    assert [outcome for outcome, _ in shops.news()] == ["new"] * 20 + ["changed"]
