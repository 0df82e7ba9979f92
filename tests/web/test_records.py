"""An editor reviews held changes, and follows a value to its page and version."""

import json

import pytest

from tests.processing.entities.test_entity_guard import store
from tests.support.site import Says, html
from tests.web.browsing import button, console, expect, link
from tests.web.conftest import until

C = "/v1/crawlers/shops"
CONNECTOR = {"type": "location", "pages": ["/s/*"], "fields": {"name": "h1", "phone": ".phone"}}


@pytest.mark.long
def test_an_editor_keeps_phones_and_confirms_closed_stores(api, browser, serve):
    hook, site = serve({"/": "ok"}), serve({f"/s/{n}": store(n) for n in range(20)})
    site.routes["/"] = html("Home", *site.routes)
    brand, webhook = api.brand(), {"url": hook.url, "secret": "s", "entities": True}
    brand.save("shops", site.url, webhook=webhook)
    brand.run("shops")
    brand.save("shops", site.url, webhook=webhook, connector=[CONNECTOR])
    until(lambda: len(brand.all(f"{C}/changes", entities=True)) == 20)
    site.routes |= {f"/s/{n}": store(n, "tel") for n in range(6)}
    site.routes |= {f"/s/{n}": Says(status=404) for n in range(10, 15)}
    site.routes["/s/19"] = store(19, phone="&lt;b>999")
    brand.run("shops")
    until(lambda: brand.get(C).json()["latest"]["warnings"] == {"records_held": 11})

    with console(browser, f"{api.url}/#token={brand.token}") as page:
        link(page, "shops").click()
        link(page, "Review").click()
        phones = page.get_by_role("region", name="location records would lose “phone”")
        closed = page.get_by_role("region", name="5 of 20 location records would be removed")
        expect(phones).to_contain_text("0113 5")
        expect(closed).to_contain_text("Town 14")
        link(phones, "Mend the connector").click()
        expect(page.locator(".prompt")).to_contain_text("Click the right phone")
        expect(page.locator(".field-summary[aria-expanded=true]")).to_contain_text("Nothing on")
        page.go_back()
        button(phones, "Keep old values").click()
        expect(phones).to_contain_text("You chose to keep")
        button(closed, "Confirm the change…").click()
        button(page, "Remove records").click()
        expect(closed).to_have_count(0)

        link(phones, "Town 5").click()
        expect(page.get_by_role("table", name="Values")).to_contain_text("No longer on the page")
        with page.expect_download() as saved:
            button(page, "Download").last.click()
        assert saved.value.path().read_text() == store(5)
        page.goto(f"{api.url}/#/crawlers/shops/changes")
        changed = page.get_by_role("listitem").filter(has_text="<b>999")
        expect(changed).to_contain_text("Before: 0113 19")
        expect(changed).to_contain_text("Town 19")

    def sent():
        messages = [json.loads(request.body) for request in hook.log]
        return [c for m in messages if m["event"] == "entity_changes" for c in m["changes"]]

    until(lambda: len(sent()) == 26)
    assert sent() == brand.all(f"{C}/changes", entities=True)
