"""The search route's filters and limits, pages behind a login, and the log of queries."""

from datetime import UTC, date, datetime, timedelta

import pytest

from crawlerproj.client import Client
from crawlerproj.core.model.search_access import SearchAccess
from crawlerproj.stores.records import queries
from crawlerproj.stores.records.queries import Searches
from tests.support.site import Says, Site, html
from tests.web.conftest import until

C = "/v1/crawlers/c"


def found(client, q, **more):
    reply = client.get(f"{C}/search", params={"q": q, **more})
    assert reply.is_success, reply.text
    return sorted(hit["title"] for hit in reply.json()["items"])


def public(api, brand, **access):
    reply = brand.post(f"{C}/tokens", json=access)
    assert reply.status_code == 201, reply.text
    return api.client(reply.json()["token"])


@pytest.fixture(scope="module")
def shop(api):
    pages = {
        "/help/a": html("Refunds")
        + '<p>A parcel can be sent back.<h2 id="how">How</h2><p>By post.',
        "/de/a": '<html lang="de">' + html("Versand") + "<p>Das parcel kommt morgen.",
    }
    site, brand = Site({"/": html("Home", *pages), **pages}), api.brand()
    brand.site = site
    brand.save("c", site.url)
    brand.run("c")
    until(lambda: len(found(brand, "parcel", log=False)) == 2)
    yield brand
    site.stop()


def test_a_search_takes_filters_and_new_rules_at_once(shop):
    assert found(shop, "parcel", language="de", log=False) == ["Versand"]
    assert found(shop, "parcel", under="/help", log=False) == ["Refunds"]
    assert found(shop, "refu", typing=True, log=False) == ["Refunds"]
    rules = {"synonyms": ["moneyback, refunds"], "pins": [f"xylophone = {shop.site.url}de/a"]}
    assert [shop.post(f"{C}/search-rules", json=rules).status_code for _ in "12"] == [204, 204]
    assert found(shop, "moneyback", log=False) == ["Refunds"]
    assert found(shop, "xylophone", log=False) == ["Versand"]
    for bad in ({"synonyms": ["alone"]}, {"pins": ["a = https://user:secret@example.com/"]}):
        reply = shop.post(f"{C}/search-rules", json=bad)
        assert reply.json()["error"]["field"] in bad and "secret" not in reply.text
    assert {key: shop.get(C).json()[key] for key in rules} == rules


def test_a_pin_leads_to_its_section(shop):
    link = f"{shop.site.url}help/a#how"
    shop.post(f"{C}/search-rules", json={"pins": [f"zither = {link}"]})
    assert shop.get(f"{C}/search?q=zither&log=false").json()["items"][0]["link"] == link


def test_a_token_has_its_origins_until_it_is_revoked(api, shop):
    make = ["token", shop.name, "--kind", "search", "--json", "--origin"]
    (made,) = api.cli.run(*make, "HTTPS://Example.com:443/", "--origin", "*.example.org").json
    assert made["origins"] == ["https://example.com", "https://*.example.org"]

    def status(token=made["token"], **headers):
        asked = {"q": "a", "token": token, "log": False}
        return nobody.get(f"{C}/search", params=asked, headers=headers).status_code

    nobody = api.client(None)
    assert status(origin="https://example.com") == status(referer="https://a.example.org/b") == 200
    assert status() == status(origin="https://badexample.org") == 403
    assert status(origin="http://example.com") == 403
    assert status(shop.token) == 401  # A secret token does not belong in a URL.
    api.records.tokens.revoke(made["id"])
    until(lambda: status(origin="https://example.com") == 401)
    refused = shop.post(f"{C}/tokens", json={"origins": ["https://example.com/help"]})
    assert refused.json()["error"]["field"] == "origins"


def test_one_visitor_cannot_use_up_a_tokens_limit(api, shop):
    box = public(api, shop, calls=25)

    def statuses(address, times):
        headers = {"X-Forwarded-For": address}  # A proxy on loopback is believed.
        return [box.get(f"{C}/search?q=&log=0", headers=headers).status_code for _ in range(times)]

    assert statuses("2001:db8::1", 20) + statuses("2001:db8::2", 9) == [200] * 20 + [429] * 9
    assert statuses("192.0.2.7", 6) == [200] * 5 + [429]
    stored = api.records._database
    assert "2001:db8" not in str([list(stored[n].find()) for n in stored.list_collection_names()])


def test_a_token_of_the_release_has_no_limit_for_a_visitor(api, shop):
    made = shop.post(f"{C}/tokens", json={}).json()
    api.records._database.tokens.update_one({"_id": made["id"]}, {"$unset": {"access": 1}})
    access = api.records.tokens.with_id(made["id"]).access
    assert access == SearchAccess(visitor_share=100, behind_login=True)
    assert found(api.client(made["token"]), "refunds", log=False) == ["Refunds"]


def test_pages_behind_a_login_need_the_owners_word(api, serve):
    def secret(asked):
        is_known = "authorization" in map(str.lower, asked.headers)
        return html("Salaries") + "<p>A parcel of money." if is_known else Says(status=403)

    site = serve({"/": html("Home", "/secret") + "<p>A parcel.", "/secret": secret})
    brand = api.brand()
    brand.save("c", site.url, auth={"type": "bearer", "token": "t"})
    brand.run("c")
    until(lambda: found(brand, "parcel") == ["Home", "Salaries"])
    box = public(api, brand)
    assert "behind a login" in box.get(f"{C}/search?q=parcel").json()["error"]["message"]
    assert found(public(api, brand, behind_login=True), "parcel") == ["Home", "Salaries"]

    brand.save("c", site.url, retries=0)
    assert box.get(f"{C}/search?q=parcel").status_code == 403
    assert brand.get(f"{C}/search-status").json()["behind_login"]
    brand.run("c")
    assert until(lambda: found(box, "parcel")) == ["Home"]
    assert found(brand, "parcel") == ["Home", "Salaries"]


def test_the_log_has_whole_queries_only(api, shop):
    box = public(api, shop)
    for typed in ("r", "ref", "refnu", "refun", "refunds", "refu", "qqq", "qqqzzz"):
        found(box, typed, typing=True)
    for entered in ("qqqzzz", " Refunds", "ann@example.com qqq"):
        found(box, entered)
    logged = shop.all(f"{C}/queries", limit=1)
    assert [(row["query"], row["searches"], row["found_nothing"]) for row in logged] == [
        ("refunds", 2, False),
        ("qqqzzz", 1, True),
        ("…@… qqq", 1, True),
    ]
    assert shop.all(f"{C}/queries", found_nothing=True) == logged[1:]
    assert api.cli.run("queries", "c", "--brand", shop.name, "--json").json == logged
    with Client(shop.name, {"CRAWLERPROJ_HOME": api.cli.env["CRAWLERPROJ_HOME"]}) as client:
        assert client.queries("c", limit=1) == logged[:1]


def test_the_log_is_bounded_and_expires(api, monkeypatch):
    monkeypatch.setattr(queries, "MOST_A_DAY", 2)
    log, today = api.records.queries, datetime.now(UTC).date()
    log.add("crawler", today - timedelta(3), {"old": Searches(9)}, keep_days=30)
    for asked in ("ab", "bc"):
        log.add("crawler", today, {query: Searches(1) for query in asked}, keep_days=3)
    kept = log.most_frequent("crawler", date.min, 10, found_nothing=False)
    assert [(row["query"], row["searches"]) for row in kept] == [("b", 2), ("a", 1)]
    indexes = api.records._database.queries.index_information()
    assert indexes["expires_at_1"]["expireAfterSeconds"] == 0
