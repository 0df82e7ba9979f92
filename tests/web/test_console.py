"""The console in real Chromium, on a site that puts markup wherever it can."""

import re
import threading
from html import escape
from importlib.resources import files
from unittest.mock import ANY
from urllib.parse import urlsplit

import pytest

from tests.support.site import Says, html, robots
from tests.web.browsing import button, console, expect, link, shows_as_text
from tests.web.conftest import until
from tests.web.quotes_spider import QUOTE, quotes_site, start_quotes

SCRIPT = "<script>console.error('ran')</script><img src=x onerror=console.error('ran')>"
TITLE = f"Returns {SCRIPT}"
ANSWER = f"📦📦 Parcels travel free. {SCRIPT}"  # Each box is two units of a JavaScript string.
MISSING = "gone?q=<script>alert(1)</script>"


def hostile_site(gate):
    faq = f"<details><summary>Do parcels travel free?</summary>{escape(ANSWER)}</details>"
    return {
        "/robots.txt": robots("User-agent: *\nDisallow: /private"),
        "/": html("Home", "/returns", "/private", "/slow", f"/{MISSING}"),
        "/returns": html(escape(TITLE)) + f"<p>Send it back. {escape(SCRIPT)}</p>{faq}",
        "/slow": lambda _: gate.wait(30) and html("Slow"),
    }


def test_a_brand_creates_a_crawler_and_uses_what_it_found(api, browser, serve):
    gate, brand = threading.Event(), api.brand()
    site = serve(hostile_site(gate))
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        link(page, "Create your first crawler").click()
        assert brand.token not in page.url
        page.get_by_label("Name", exact=True).fill("help")
        page.get_by_label("Start URLs").fill(site.url)
        page.get_by_label("Try a URL").fill(site.url + "cart")
        expect(page.locator(".preview")).to_contain_text("In scope")
        page.get_by_label("Leave out").fill("/cart*")
        expect(page.locator(".preview")).to_contain_text("Left out by your rules")
        assert site.log == []
        button(page, "Create and run").click()

        state = page.locator(".execution .badge")
        button(page, "Pause").press("Enter")
        expect(state).to_have_text("Paused")
        expect(button(page, "Resume")).to_be_focused()
        page.keyboard.press("Enter")
        link(page, "Failed").focus()
        gate.set()
        expect(state).to_have_text("Finished")
        expect(link(page, "Failed")).to_be_focused()
        expect(page.get_by_role("img", name="5 pages between")).to_be_visible()
        expect(link(page, "Blocked by robots.txt")).to_be_visible()

        link(page, "Page not found (404)").click()
        expect(page.get_by_role("table", name="Pages").locator("tbody tr")).to_have_count(1)
        link(page, "gone?q=").click()
        expect(page.get_by_role("heading", name="Page not found (404)")).to_be_focused()
        shows_as_text(page, "script%3Ealert(1)")
        expect(page.locator("a.outside")).to_have_attribute("rel", "noopener noreferrer")
        page.get_by_label("Why not this URL?").fill(site.url + "cart")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Left out by your rules")).to_be_visible()

        until(lambda: brand.get("/v1/crawlers/help/search?q=parcels").json()["items"])
        link(page, "Search").click()
        page.get_by_role("searchbox").fill("parcels")
        page.keyboard.press("Enter")
        shows_as_text(page, ANSWER)
        page.reload()
        expect(page.locator("mark")).to_have_text(["Parcels"])
        link(page, "Records").click()
        expect(link(page, "FAQ 1")).to_be_visible()
        shows_as_text(page, ANSWER)
        link(page, "Pages").click()
        link(page, TITLE).click()
        shows_as_text(page, f"Send it back. {SCRIPT}")

        link(page, "Link graph").click()
        expect(page.frame_locator("iframe").locator("canvas").first).to_be_visible()
        assert page.frames[1].evaluate("origin") == "null"

        link(page, "Downloads").click()
        with page.expect_download() as download:
            button(page, "Download pages as CSV").click()
        assert TITLE in download.value.path().read_text()


def test_editing_on_a_narrow_screen_blames_the_field_and_keeps_hidden_keys(api, browser, serve):
    brand, site = api.brand(), serve({})
    before = brand.save(
        "shop",
        *(f"{site.url}{n}" for n in range(12)),
        rate=3,
        auth={"type": "basic", "username": "ada", "password": "not-shown"},
        webhook={"url": site.url + "hook", "secret": "not-shown-either"},
        connector=[{"type": "store", "fields": {"name": "h2::text"}}],
    )
    with console(browser, f"{api.url}/#/crawlers/shop/settings", refusals=[422], width=380) as page:
        page.get_by_label("Access token").fill(brand.token)
        page.keyboard.press("Enter")
        more, fast = page.get_by_text("More options"), page.get_by_label("Fast passes")
        more.click()
        fast.fill("often")
        more.click()
        button(page, "Save changes").click()
        expect(fast).to_be_focused()
        expect(fast).to_have_accessible_description(re.compile("^Must be a time such as"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        fast.fill("")
        page.get_by_label("Page limit").fill("40")
        page.keyboard.press("Enter")
        expect(page.get_by_text("This crawler has not run yet")).to_be_visible()
    assert brand.get("/v1/crawlers/shop").json() == before | {"max_pages": 40, "revision": ANY}


def test_a_spiders_crawler_shows_its_items_and_offers_no_run(api, browser, serve):
    brand, site = api.brand(), serve(quotes_site())
    assert start_quotes(api.cli, brand.name, site).wait().code == 0
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        shows_as_text(page, "Scrapy spider quotes")
        link(page, "quotes").click()
        expect(link(page, "The spider raised an error")).to_be_visible()
        expect(button(page, "Run now")).to_have_count(0)
        link(page, "Items").click()
        shows_as_text(page, QUOTE)
        assert set(page.locator("th").all_inner_texts()) == {"From page", "text", "tags", "url"}
        link(page, "/find").click()
        expect(page.locator("li code")).to_have_text(["POST"] * 3)
        link(page, "Settings").click()
        expect(button(page, "Delete…")).to_be_visible()
        expect(button(page, "Save changes")).to_have_count(0)


def test_tokens_that_are_wrong_spent_or_an_operators(api, browser):
    with console(browser, f"{api.url}/#token=wrong", refusals=[401, 429]) as page:
        expect(page.get_by_text("That token is not valid")).to_be_visible()
        spent = api.brand(calls=1)
        until(lambda: spent.get("/v1/me").status_code == 429)
        page.goto(f"{api.url}/#token={spent.token}")
        expect(page.get_by_role("heading", name="Too many requests")).to_be_visible()
        page.goto(api.link)
        link(page, "Fleet").click()
        expect(page.get_by_role("table", name="Workers")).to_contain_text("Serves all")


@pytest.mark.long
def test_an_editor_puts_the_box_on_a_site_and_answers_a_query(api, browser, serve):
    crawled, brand = serve(hostile_site(threading.Event())), api.brand()
    crawled.routes["/slow"] = (
        html("Shipping")
        + f'<p>{"We pack with care. " * 30}<h2 id="abroad">Abroad</h2><p>Parcels fly.'
    )
    brand.save("help", crawled.url)
    brand.run("help")
    until(lambda: brand.get("/v1/crawlers/help/search?q=fly&log=false").json()["items"])
    site = serve({}, host=urlsplit(api.url).hostname)
    with console(browser, f"{api.url}/#token={brand.token}") as editor:
        editor.goto(f"{api.url}/#/crawlers/help/search")
        editor.get_by_label("Sites that may show it").fill(site.url)
        button(editor, "Make a script tag").click()
        tag = editor.get_by_label("Script tag").input_value()
        policy = (
            f"default-src 'none'; script-src {api.url}; connect-src {api.url}; img-src 'self'; "
            "style-src 'self'; require-trusted-types-for 'script'"
        )
        front = html("Shop", head='<link rel="stylesheet" href="/s.css">') + tag
        styles = "* { letter-spacing: 9px !important } body { zoom: 1.5 }"
        site.routes |= {
            "/": Says(front, headers={"Content-Security-Policy": policy}),
            "/s.css": Says(styles, type="text/css"),
            "/favicon.ico": Says(status=204),
        }
        with console(browser, site.url, width=360) as page:
            box, hits = page.get_by_role("combobox", name="Search"), page.get_by_role("option")
            box.fill("do parcels travel free?")
            expect(hits.first.locator(".answer")).to_have_text(ANSWER)
            expect(box).to_have_css("letter-spacing", "normal")
            assert page.locator("crawlerproj-search img").count() == 0
            field, panel = box.bounding_box(), page.locator(".panel").bounding_box()
            assert 0 < panel["y"] - field["y"] - field["height"] < 8 and panel["width"] < 360
            page.evaluate("() => { onkeydown = onkeypress = onkeyup = () => (window.heard = 1) }")
            box.press("s")
            assert page.evaluate("window.heard") is None
            box.press("Escape")
            expect(box).to_have_attribute("aria-expanded", "false")
            box.fill("qqqzzz")
            box.press("Enter")
            expect(page.get_by_role("status")).to_contain_text("Nothing found")

            link(editor, "Queries").click()
            button(editor, "Add a synonym for qqqzzz").click()
            editor.get_by_label("What your site calls it").fill("fly")
            button(editor, "Save").click()
            expect(editor.locator("#toast")).to_contain_text("Saved")

            box.press("Enter")
            expect(hits).to_have_count(1)
            box.press("ArrowDown")
            expect(box).to_have_attribute("aria-activedescendant", "hit-0")
            page.route(f"{crawled.url}slow", lambda route: route.fulfill(body="Shipping"))
            box.press("Enter")
            expect(page).to_have_url(f"{crawled.url}slow#abroad")
        link(editor, "Settings").click()
        expect(editor.get_by_label("Synonyms")).to_have_value("qqqzzz, fly")


def test_no_module_turns_text_into_markup():
    sources = list(files("crawlerproj.web").rglob("*.js"))
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|srcdoc|DOMParser")
    assert sources and [path.name for path in sources if sinks.search(path.read_text())] == []


def test_the_list_shows_paused_fast_passes_and_a_used_up_budget_is_the_runs(api, browser, serve):
    brand, site = api.brand(), serve({"/": html("Home", "/a", "/b"), "/a": "A", "/b": "B"})
    brand.save("shop", site.url, fast_crawl="1h", budget=2)
    execution = brand.run("shop")["execution"]
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        link(page, "shop").wait_for()
        expect(page.get_by_text("Fast passes paused")).to_have_count(0)
        brand.post(f"/v1/crawlers/shop/executions/{execution}/pause").raise_for_status()
        page.reload()
        shows_as_text(page, "Fast passes paused")
        page.goto(f"{api.url}/#/crawlers/shop/page?url={site.url}b")
        shows_as_text(page, "The run's pages went to other URLs.")
