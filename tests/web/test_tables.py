"""The records' table with its downloads, the operator's screens, and trying a site."""

import csv
import io
import json

import pytest

from crawlerproj.stores.records.crawlers import TEMPORARY_BRAND
from tests.control.operations.test_spreadsheets import OFFER, sheets_in
from tests.support.site import Says, Site, html
from tests.web.browsing import button, console, expect, link, shows_as_text
from tests.web.conftest import until

C = "/v1/crawlers/c"
MARKUP = "<img src=x>"
FIELDS = {"town": "h2", "phone": ".phone", "code": "::attr(data-code)", "fax": ".fax"}


def store(n):
    phone = f'<p class="phone">+44113496{n:04}</p>' * (n % 20 > 0)
    return f'<li data-code="{n:05}"><h2>Town {n:02}{" &lt;img src=x>" * (n == 1)}</h2>{phone}</li>'


@pytest.fixture(scope="module")
def shop(api):
    desk = {"@context": "https://schema.org", "@type": "Product", "name": "Desk", "offers": OFFER}
    marked = f'<script type="application/ld+json">{json.dumps(desk)}</script>'
    site = Site(
        {
            "/": html("Shop", "/stores", "/desk", "/gone", "/cut.pdf"),
            "/stores": html("Stores") + f"<ul>{''.join(map(store, range(60)))}</ul>",
            "/desk": html("Desk", head=marked) + "<p>It is made of <b>oak</b>.",
            "/cut.pdf": Says("%PDF-1.4 cut", type="application/pdf"),
        }
    )
    brand = api.brand()
    brand.site = site
    connector = {"type": "store", "pages": "/stores", "each": "li[data-code]", "fields": FIELDS}
    brand.save("c", site.url, connector=[connector])
    brand.run("c")
    until(lambda: len(brand.all(f"{C}/entities")) == 62)
    yield brand
    site.stop()


def test_an_editor_filters_the_records_and_downloads_them(api, browser, shop):
    with console(browser, f"{api.url}/#token={shop.token}") as page:
        page.goto(f"{api.url}/#/crawlers/c/entities")
        expect(page.locator("th")).to_have_text([*FIELDS, "From page"])
        shows_as_text(page, f"Town 01 {MARKUP}")
        assert "/record?id=" in link(page, "Town 00").get_attribute("href")
        button(page, "Show more").click()
        expect(page.locator("tbody tr").last).to_contain_text("Town 59")

        page.get_by_label("Only where").select_option("phone")
        page.get_by_label("Condition").select_option(label="is empty")
        button(page, "Filter").click()
        shows_as_text(page, "3 of 60 records")
        link(page, "Clear").click()
        expect(link(page, "Clear")).to_have_count(0)
        page.get_by_label("Text in any field").fill("town 59")
        page.keyboard.press("Enter")
        shows_as_text(page, "1 of 60 records")
        with page.expect_download() as download:
            button(page, "Download Excel").click()
        assert download.value.suggested_filename == "c-store.xlsx"
        heading, row = sheets_in(download.value.path().read_bytes())["store"]
        assert (heading[:4], row[:4]) == (list(FIELDS), ["Town 59", "+441134960059", "00059", ""])

        expect(link(page, "Offer 1")).to_have_count(0)
        link(page, "Product 1").click()
        expect(page.locator("td")).to_contain_text(["Desk", "39.90 EUR", "In stock"])
        link(page, "More types").click()
        expect(link(page, "Offer 1")).to_be_visible()


def test_exports_have_flat_columns_after_the_whole_fields(api, shop):
    text = shop.get(f"{C}/export?type=product&format=csv").content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(text))
    assert list(row)[:7] == ["id", "type", "url", "name", "offers", "references", "offers.price"]
    assert (json.loads(row["offers"])["price"], row["offers.price"]) == (39.9, "39.9")
    done = api.cli.run("export", "c", "--brand", shop.name, "--entities", "-o", "all.xlsx")
    assert done.code == 0
    sheets = sheets_in((api.cli.folder / "all.xlsx").read_bytes())
    assert [(name, len(rows)) for name, rows in sheets.items()] == [
        ("store", 61),
        ("Offer", 2),
        ("Product", 2),
    ]
    assert sheets["Product"][1][:4] == ["Desk", 39.9, "EUR", "In stock"]
    assert len(sheets_in(shop.get(f"{C}/export?format=xlsx").content)["Pages"]) == 5
    for query in ("field=phone", "contains=x", "q=x&chunks=true", "exact_type=true"):
        assert shop.get(f"{C}/export?{query}").status_code == 422


def test_the_operator_adds_a_brand_with_a_token_and_caps(api, browser):
    with console(browser, api.link, refusals=[422]) as page:
        expect(link(page, "Brands")).to_be_visible()
        page.goto(f"{api.url}/#/fleet?brand=Acme%20Corp")
        expect(page.get_by_role("table", name="Workers")).to_be_visible()
        page.goto(f"{api.url}/#/?brand=mistyped")
        expect(page.locator("#toast")).to_contain_text("no brand named “mistyped”")
        button(page, "Add a brand").click()
        name = page.get_by_label("Name", exact=True)
        name.fill("Acme Corp")
        name.press("Enter")
        expect(name).to_have_attribute("aria-invalid", "true")
        name.fill("acme")
        name.press("Enter")
        expect(page.get_by_label("Brand", exact=True)).to_have_value("acme")

        button(page, "Make a token").click()
        name.fill("Maria")
        name.press("Enter")
        maria = api.client(page.get_by_label("The token for Maria").input_value())
        shows_as_text(page, "None noted")
        page.get_by_label("Pages in one run").fill("5")
        button(page, "Save caps").click()
        expect(page.locator("#toast")).to_contain_text("Saved")
        assert maria.get("/v1/me").json()["caps"]["pages"] == 5

        button(page, "Rename Maria").click()
        name.fill(MARKUP)
        name.press("Enter")
        shows_as_text(page, MARKUP)
        expect(page.get_by_text("None noted")).to_have_count(0)
        (token,) = api.records.tokens.of_brand("acme")
        assert maria.get("/v1/brands").status_code == 403
        assert api.records.tokens.with_id(token.id).used_at == token.used_at  # No second write.
        button(page, f"Revoke {MARKUP}").click()
        button(page, "Revoke token").click()
        expect(page.locator("#toast")).to_contain_text("revoked")
        assert maria.get("/v1/me").status_code == 401

        page.get_by_label("Brand", exact=True).select_option("default")
        shows_as_text(page, "for the brand default")


def test_the_list_of_brands_tells_their_use(api, shop):
    (account,) = (a for a in api.operator.all("/v1/brands", limit=1) if a["brand"] == shop.name)
    stored = shop.get(C).json()["latest"]["stored_bytes"]
    assert (account["crawlers"], account["tokens"], account["stored_bytes"]) == (1, 1, stored)
    tokens = f"/v1/brands/{shop.name}/tokens"
    assert api.operator.post(tokens, json={"crawler": "c"}).json()["error"]["field"] == "crawler"
    keys = {"kind": "search", "crawler": "c", "calls": 7}
    made = api.operator.post(tokens, json=keys).json()
    assert api.client(made["token"]).get(f"{C}/search?q=oak").status_code == 200
    listed = api.operator.all(tokens)[-1]
    assert listed["used_at"] and listed.items() >= keys.items() and "token" not in listed
    assert api.operator.delete(f"/v1/brands/default/tokens/{made['id']}").status_code == 404


def test_a_brand_tries_a_site_within_its_caps_and_saves_nothing(api, browser, shop):
    brand = api.brand(pages=3)
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        link(page, "Try a site").click()
        page.get_by_label("Start URLs").fill(shop.site.url)
        button(page, "Look").click()
        shows_as_text(page, "The list may be incomplete")
        link(page, "Desk").click()
        expect(page.locator("#markdown")).to_contain_text("made of **oak**")
        path = "/v1/maps/" + page.url.partition("?")[0].rpartition("/")[2]
    assert len(brand.all(f"{path}/pages", limit=1)) == 3 and brand.all("/v1/crawlers") == []
    assert shop.get(path).status_code == 404
    (temporary,) = api.records.crawlers.of_brand(TEMPORARY_BRAND)
    assert temporary.api_made  # So the address rule for brands holds.
    scheduled = brand.post("/v1/maps", json={"urls": [shop.site.url], "schedule": "daily"})
    assert scheduled.json()["error"]["field"] == "schedule"
    assert (brand.delete(path).status_code, brand.get(path).status_code) == (204, 404)


@pytest.mark.long
def test_problems_the_plan_and_importing_a_file(api, browser, shop):
    def table(name, more=""):
        return f'[[crawler]]\nname = "{name}"\nurls = ["{shop.site.url}"]\n{more}\n'

    def applied(toml):
        return shop.post("/v1/apply", json={"toml": toml}).json()

    with console(browser, f"{api.url}/#token={shop.token}", refusals=[422]) as page:
        link(page, "Import").click()
        text = page.get_by_label("Or paste its text")
        text.fill(table("one") + table("two", "max_pages = -1"))
        button(page, "Check").click()
        shows_as_text(page, "Crawler 2: max_pages")
        file = {"name": "c.toml", "mimeType": "text/plain", "buffer": table("one").encode()}
        page.get_by_label("Choose a file").set_input_files(file)
        expect(text).to_have_value(table("one"))
        button(page, "Check").click()
        expect(page.locator("td")).to_contain_text(["one", "New"])
        assert len(shop.all("/v1/crawlers")) == 1
        button(page, "Save these crawlers").click()
        expect(link(page, "one")).to_be_visible()

        page.goto(f"{api.url}/#/crawlers/c")
        link(page, "Problems").click()
        expect(page.get_by_role("table", name="Broken links")).to_contain_text("/gone")
        expect(page.get_by_role("table", name="Not read in full")).to_contain_text("damaged")
        button(page, "Read all pages again").click()
        expect(page.locator("#toast")).to_contain_text("made anew")
        page.goto(f"{api.url}/#/crawlers/c/page?url=/desk")
        button(page, "Show as Markdown").click()
        expect(page.get_by_label("As Markdown")).to_contain_text("**oak**")
        link(page, "Link graph").click()
        link(page, "The next run's plan").click()
        expect(page.get_by_role("table", name="Plan")).to_contain_text(shop.site.host)

    login = 'auth = { type = "bearer", token = "%s" }'
    changes = [applied(table("one", login % token))["items"][0]["keys"] for token in "aab"]
    assert changes == [["auth"], [], ["secrets"]]
    for mistake in ('auth = { type = "bearer" }', 'urls_file = "list.txt"', 'brand = "other"'):
        assert "error" in applied(table("three") + table("four", mistake))
    assert [crawler["name"] for crawler in shop.all("/v1/crawlers")] == ["c", "one"]
