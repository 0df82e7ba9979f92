"""A draft of a connector is tried on stored pages, by the API, the command and the client."""

from crawlerproj import Client
from tests.support.site import html
from tests.web.conftest import until

SAVED = {"type": "store", "pages": "/s/*", "fields": {"name": "h1", "phone": ".phone"}}
UNKNOWN = [{"do": "default", "value": "unknown"}]
DRAFT = SAVED | {
    "fields": {
        "name": "h1",
        "phone": {"select": ".phone", "as": "phone", "region": "GB"},
        "manager": {"select": ".manager", "transforms": UNKNOWN},
    },
    "where": [{"field": "name", "is": "lacks", "value": "closed"}],
}
STORES = {
    "/s/a": "<h1>Leeds</h1><p class=phone>0113 496 0000<p class=manager>Ann",
    "/s/b": "<h1>York</h1><p class=phone>ask inside",
    "/s/c": "<h1>Hull (closed)</h1><p class=phone>none",
    "/s/d": "<p>Nothing is here yet.",
}


def test_a_draft_is_compared_with_todays_records_and_nothing_is_saved(api, serve):
    site, brand = serve({"/": html("Home", *STORES)} | STORES), api.brand()
    signs = {"select": "h1", "transforms": [{"do": "map", "values": {"$": "cheap", "a.b": ""}}]}
    unused = {"type": "other", "pages": "/none", "fields": {"range": signs}}
    saved = brand.save("shop", site.url, connector=[SAVED, unused])["connector"]
    assert saved[1]["fields"]["range"]["transforms"] == signs["transforms"]
    brand.run("shop")
    until(lambda: len(brand.all("/v1/crawlers/shop/entities")) == 3)
    today, asked = brand.all("/v1/crawlers/shop/entities"), len(site.log)

    def preview(connector, **keys):
        return brand.post("/v1/crawlers/shop/preview", json={"connector": connector, **keys})

    york = site.origin + "/s/b"
    found = preview(DRAFT, replaces=0, url=york).json()
    with Client(brand.name, api.cli.env) as client:
        assert client.preview("shop", DRAFT, replaces=0, url=york) == found
    assert [record["fields"] for record in found["records"]] == [
        {"name": "York", "manager": "unknown"},
        {"name": "Leeds", "phone": "+441134960000", "manager": "Ann"},
    ]
    assert (found["pages_matching"], found["pages_read"], found["filtered_out"]) == (4, 4, 1)
    assert found["filled"]["name"] == {"pages": 2, "records": 2, "defaults": 0}
    assert found["filled"]["manager"] == {"pages": 1, "records": 1, "defaults": 1}
    assert found["problems"] == [
        {"url": york, "detail": "phone: 'ask inside' is no phone number of GB"}
    ]
    removed, *changed = found["difference"].pop("examples")
    assert found["difference"] == {"new": 0, "changed": 2, "removed": 1, "unchanged": 0}
    assert (removed["outcome"], removed["url"]) == ("removed", site.origin + "/s/c")
    assert changed[0]["fields"] == {
        "phone": {"before": "ask inside", "after": None},
        "manager": {"before": None, "after": "unknown"},
    }

    narrowed = preview(SAVED | {"pages": "/s/a"}, replaces=0).json()["difference"]
    assert (narrowed["unchanged"], narrowed["removed"]) == (1, 2)
    added = preview(SAVED | {"type": "branch"}).json()["difference"]
    assert (added["new"], added["removed"]) == (3, 0)
    assert preview(SAVED | {"pages": "/none"}).json()["pages_matching"] == 0

    broken = {"select": "p", "transforms": [*UNKNOWN, {"do": "extract", "pattern": "("}]}
    for reply, status, field in (
        (
            preview(SAVED | {"fields": {"phone": broken}}),
            422,
            "connector.fields.phone.transforms.1",
        ),
        (preview(SAVED, replaces=2), 422, "replaces"),
        (preview(SAVED, url=site.origin + "/nowhere"), 404, None),
        (api.brand().post("/v1/crawlers/shop/preview", json={"connector": SAVED}), 404, None),
    ):
        assert (reply.status_code, reply.json()["error"]["field"]) == (status, field)

    shown = api.cli.run("preview", "shop", york, "--brand", brand.name, "--json")
    assert shown.json == [entity for entity in today if entity["url"] == york]
    assert "phone: filled in 1, on 1 pages" in shown.stderr
    assert "0 removed, 0 changed, 0 new, 1 unchanged" in shown.stderr
    assert brand.get("/v1/crawlers/shop").json()["connector"] == saved
    assert (brand.all("/v1/crawlers/shop/entities"), len(site.log)) == (today, asked)
