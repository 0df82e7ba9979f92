"""The connector editor in real Chromium. One crawl serves all the tests."""

import shutil
from contextlib import closing

import pytest

from tests.support.site import Says, Site
from tests.support.store_site import TOWNS, store_site
from tests.web.browsing import button, console, expect, link
from tests.web.conftest import until

PATH = "/v1/crawlers/shop"
RAN = "console.error('ran'); fetch('SITE/x-script'); top.location = 'SITE/x-top'"
HOSTILE = f"""<!doctype html><title>&lt;/title&gt;&lt;img src=SITE/x-title&gt;</title>
<base href="SITE/x-base/"><meta http-equiv="refresh" content="600;url=SITE/x-refresh">
<meta name='"><img src=SITE/x-meta>' content='<img src=SITE/x-content>'>
<link rel="stylesheet" href="SITE/x-css"><link rel="prefetch" href="SITE/x-prefetch">
<link rel="dns-prefetch" href="SITE"><link rel="preconnect" href="SITE">
<style>@import "SITE/x-import"; @font-face {{ font-family: f; src: url(SITE/x-font) }}
body {{ font-family: f; background: url(SITE/x-background); display: none }}</style>
<script src="SITE/x-js"></script><script>{RAN}</script>
<body onload="{RAN}" background="SITE/x-body"><h1 onclick="{RAN}" data-n="0">Offers</h1>
<img src="SITE/x-img" srcset="SITE/x-srcset 2x" onerror="{RAN}" alt='"><img src=SITE/x-alt>'>
<p style="background: u\\72l(SITE/x-style)">&lt;img src=SITE/x-text&gt;</p>
<a href="SITE/x-link" ping="SITE/x-ping" target="_top">A link</a>
<a href="javascript:{RAN}">A script link</a>
<form action="SITE/x-form"><input autofocus onfocus="{RAN}"><button>Send</button></form>
<iframe src="SITE/x-frame"></iframe><iframe srcdoc="<script>{RAN}</script>"></iframe>
<object data="SITE/x-object"></object><embed src="SITE/x-embed">
<video src="SITE/x-video" poster="SITE/x-poster" autoplay></video>
<svg onload="{RAN}"><image href="SITE/x-svg"/><script>{RAN}</script></svg>
<math><mtext><table><mglyph><style><img src=SITE/x-math></style></table></mtext></math>
<noscript><p title="</noscript><img src=SITE/x-noscript>"></noscript>
<xmp><img src=SITE/x-xmp></xmp><table><td colspan='1"><img src=SITE/x-cell>'>A cell</table>
<div hidden><p class="secret">Behind a tab</p></div>"""


@pytest.fixture(scope="module")
def shop(api):
    site, brand = Site(store_site()), api.brand()
    site.routes["/offers"] = Says(HOSTILE.replace("SITE", site.origin))
    brand.save("shop", site.url, site.url + "offers", exclude=["/x-*"])
    brand.run("shop")
    yield site, brand
    site.stop()


def open_at(page, api, address):
    expect(link(page, "shop")).to_be_visible()
    # A click just after a scroll may miss a frame that another process draws.
    page.set_viewport_size({"width": 1280, "height": 1400})
    page.goto(f"{api.url}/#/crawlers/shop/connectors{address}")
    return page.frame_locator("iframe")


def field(page, name):
    return page.locator(".field-summary", has=page.get_by_text(name, exact=True))


def test_an_editor_makes_store_records_by_clicking(api, browser, shop):
    site, brand = shop
    requests = len(site.log)
    # The preview refuses a step until it is filled in.
    with console(browser, f"{api.url}/#token={brand.token}", refusals=[422]) as page:
        stored = open_at(page, api, "")
        link(page, "New connector").click()
        page.get_by_role("button", name="/stores/* (30 pages)").click()
        for text in ("Acme Ashby", "1 High Street", "10:00 - 16:00"):
            stored.get_by_text(text, exact=True).click()
        page.keyboard.type("0113")
        page.keyboard.press("Enter")
        expect(field(page, "phone")).to_contain_text("+441134960000")
        expect(page.get_by_label("Country")).to_have_value("GB")
        expect(stored.locator("[data-mark=phone]")).to_have_text("0113 496 0000")
        button(page, "Leave out records without address").click()
        expect(field(page, "phone")).to_contain_text("24 of 30 pages")

        field(page, "name").click()
        for step in ("Change case", "Replace text"):
            page.get_by_label("Kind of step").select_option(label=step)
            button(page, "Add step").click()
        page.keyboard.type("Acme ")
        page.get_by_label("Case", exact=True).select_option("upper")
        button(page, "Move step 2 up").click()
        expect(field(page, "name").locator(".sample")).to_have_text("ASHBY")
        expect(page.locator("main")).to_contain_text("30 new")
        button(page, "Save connector").click()
        expect(page.get_by_role("table", name="store records")).to_contain_text("ASHBY")

    stores = brand.all(f"{PATH}/entities", type="store")
    found = {each["fields"]["name"]: each["fields"] for each in stores}
    assert sorted(found) == [town.upper() for town in TOWNS]
    assert found["ASHHAM"] == {
        "name": "ASHHAM",
        "address": "3 High Street, Ashham, LS3 4AB",
        "hours": "Mo-Fr 09:00-19:00; Sa 10:00-16:00; Su closed",
        "phone": "+441134960002",
    }
    assert "phone" not in found["ASHWICK"]  # Neither its fax, nor the head office.
    assert len(site.log) == requests


@pytest.mark.long
def test_a_list_is_picked_and_a_written_connector_keeps_its_keys(api, browser, shop):
    site, brand = shop
    written = {
        "type": "branch",
        "name": "By hand",
        "pages": ["/stores/a*", "/stores/b*"],
        "id": "code",
        "where": [{"field": "code", "is": "above", "value": "100"}],
        "fields": {
            "code": {"select": "main::attr(id)", "regex": r"\d+", "as": "number", "decimal": "."},
            "phones": {"select": "dd", "all": True, "as": "phone", "region": "gb", "trim": False},
            "kind": {"transforms": [{"do": "default", "value": "a = b"}], "refers_to": "kind"},
        },
    }
    crawler = brand.get(PATH).json()
    (before,) = brand.put(PATH, json=crawler | {"connector": [written]}).json()["connector"]
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        stored = open_at(page, api, f"/new?url={site.url}stores/")
        page.get_by_label("A list of records").check()
        stored.get_by_text("Acme Ashford").click()
        stored.get_by_text("0113 496 0003").click()
        expect(field(page, "phone")).to_contain_text("30 of 30 records")
        expect(stored.locator("[data-item]")).to_have_count(30)
        button(page, "Save connector").click()
        expect(page.get_by_role("table", name="store records")).to_be_visible()

        link(page, "Connectors").click()
        link(page, "Edit By hand").click()
        for name in ("phones", "kind", "code"):
            field(page, name).click()
        page.get_by_label("Field name").fill("number")
        button(page, "Save connector").click()
        expect(link(page, "Edit the connector")).to_be_visible()
        edited, listed = brand.get(PATH).json()["connector"]
        assert (listed["each"], list(listed["fields"])) == (".card", ["name", "phone"])
        fields = {name.replace("code", "number"): rule for name, rule in before["fields"].items()}
        where = [written["where"][0] | {"field": "number"}]
        assert edited == before | {"id": "number", "fields": fields, "where": where}

        link(page, "Connectors").click()
        button(page, "Delete By hand").click()
        button(page, "Delete").click()
        expect(page.get_by_role("table", name="Connectors").locator("tbody tr")).to_have_count(1)
    assert brand.get(PATH).json()["connector"] == [listed]


def test_a_hostile_page_runs_nothing_and_loads_nothing(api, browser, shop):
    """A browser of its own, since the shared one could not reach the site if it tried."""
    site, brand = shop
    only_ours = f"--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE {site.host}"
    own = browser.browser_type.launch(
        executable_path=shutil.which("chromium"), args=[only_ours, "--no-proxy-server"]
    )
    requests = len(site.log)
    with closing(own):
        # The policy reports whatever it has to block, so this shows that the markup is harmless.
        with console(own, f"{api.url}/#token={brand.token}") as page:
            stored = open_at(page, api, f"/new?url={site.url}offers")
            for text in ("Offers", "A link", "A script link", "Send", "Behind a tab"):
                stored.get_by_text(text, exact=True).click()
            expect(field(page, "secret")).to_contain_text("Behind a tab")
            expect(field(page, "name")).to_contain_text("Offers")
            assert page.frames[1].evaluate("origin") == "null"
            address = page.frames[1].url
            names = "[...document.body.querySelectorAll('*')].flatMap((e) => e.getAttributeNames())"
            assert {n for n in page.frames[1].evaluate(names) if not n.startswith("data-")} <= {
                "class", "tabindex", "role",
            }  # fmt: skip

        # Even the page's own markup does nothing under the frame's headers.
        page, said = own.new_page(), []
        page.on("console", lambda message: said.append(message.text))
        markup = site.routes["/offers"].body
        page.route(address, lambda route: route.fulfill(response=route.fetch(), body=markup))
        page.goto(address)
        assert page.evaluate("origin") == "null"
        assert "ran" not in said
        assert any("Content Security Policy" in text for text in said)
        assert len(site.log) == requests

        page.goto(site.url + "offers", wait_until="commit")  # Unguarded, it does reach the site.
        until(lambda: page.wait_for_timeout(50) or site.requests("/x-css"))


def test_picks_on_what_is_not_there_are_refused(shop):
    site, brand = shop
    url = site.url + "stores/ashby"

    def refusal(click, **keys):
        reply = brand.post(f"{PATH}/editor/field", json={"clicks": [{"url": url} | click], **keys})
        return reply.status_code, reply.json()["error"]["message"]

    assert refusal({"node": "99999"}) == (422, f"{url} has no node '99999'")
    assert refusal({"node": "5", "version": "old"})[0] == 409
    assert refusal({"node": None}) == (422, "clicks: the first must have a node")
    assert refusal({"node": "5"}, each="li[")[1].startswith("each: bad CSS selector")
    assert refusal({"node": "5"}, each=".none") == (422, "this page has none of the list's items")
