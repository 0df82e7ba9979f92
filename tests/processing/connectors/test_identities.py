"""Which schema.org items share an id: across edits, and across pages."""

import pytest

from crawlerproj.processing.connectors import searchable
from tests.processing.connectors.test_entities import find, script

SITE = "https://shop.example"


def item(type, name, **more):
    return {"@type": type, "name": name, **more}


def listing(*items):
    entries = [{"@type": "ListItem", "item": each} for each in items]
    return {"@type": "ItemList", "itemListElement": entries}


def ids(data, path, type=None, site=SITE):
    return [e.id for e in find(script(data), site + path).entities if type in (None, e.type)]


@pytest.mark.parametrize(
    ("path", "more"),
    [("/k", {}), ("/k", {"sku": "K1"}), ("/k", {"url": "/k/"}), ("/k?red", {"url": "/k"}),
     ("/", {"url": "/"})],
)  # fmt: skip
def test_a_pages_own_item_keeps_its_ids_when_renamed(path, more):
    def kettle(name):
        parts = {"brand": item("Brand", f"{name} Ltd"), "offers": item("Offer", name)}
        return item("Product", name, **parts, **more)

    assert ids(kettle("Old"), path) == ids(kettle("New"), path)
    assert len(ids(kettle("Old"), path)) == 3


def test_names_tell_siblings_apart():
    pot, pan = item("Product", "Pot"), item("Product", "Pan")
    first, second = ids([pot, pan], "/")
    assert ids([pan, pot], "/") == [second, first]


@pytest.mark.parametrize("key", [{"sku": "K1"}, {"gtin13": "4006381333931"}, {"url": "/k"}])
def test_a_list_and_a_detail_page_describe_one_product(key):
    kettle = item("Product", "Kettle", offers={"@type": "Offer", "price": 9}, **key)
    assert ids(listing(kettle), "/all")[1:] == ids(kettle, "/k")


def test_the_sites_owner_is_one_and_no_part_of_an_articles_words():
    owner = item("Organization", "Acme", url=SITE)
    article = item("Article", "Otters", publisher=owner | {"url": "/", "address": "Leeds"})
    assert ids(owner, "/") == ids(owner, "/a") == ids(article, "/b", "Organization")
    assert searchable(find(script(article)).entities[0]) == ("Otters", "")


def owner_of(person):
    return item("Organization", "Acme", url="/", employee=item("Person", person))


@pytest.mark.parametrize(("type", "one", "other"), [
    ("Product", item("Product", "Pot"), item("Product", "Pot")),
    ("Product", item("Product", "Pot", sku="N/A"), item("Product", "Pan", sku="N/A")),
    ("Product", item("Product", "Pot", url="/"), item("Product", "Pan", url="/")),
    ("Product", item("Product", "Pot", url="/p"), item("Product", "Pan", url="/p")),
    ("Offer", item("Offer", "Pot", sku="K1"), item("Offer", "Pot", sku="K1")),
    ("Person", owner_of("Ada"), owner_of("Bo")),
    ("Store", *(item("Store", "Acme", url="/", address=town) for town in ("Leeds", "York"))),
    ("Event", *(listing(item("Event", "Gig", url="/gig", startDate=day)) for day in "12")),
])  # fmt: skip
def test_different_things_on_two_pages_stay_apart(type, one, other):
    assert len({*ids(one, "/p?id=1", type), *ids(other, "/p?id=2", type)}) == 2


def test_a_code_holds_for_one_site():
    pot = item("Product", "Pot", sku="1")
    assert ids(pot, "/") != ids(pot, "/", site="https://other.example")
