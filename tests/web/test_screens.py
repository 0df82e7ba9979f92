"""What the API and the console say of executions and pages, on one site that changes."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from tests.support.site import Says, Site, html, moved, robots
from tests.web.browsing import button, console, expect, link
from tests.web.conftest import until

C = "/v1/crawlers/shop"
STORES = [f"/stores/{n:02}" for n in range(60)]
DELIVERY = "/" + quote("доставка")


def tea(price, description, maker):
    data = json.dumps({"@type": "Product", "name": "Tea", "offers": {"price": price}})
    head = f'<meta name="description" content="{description}">'
    head += f'<script type="application/ld+json">{data}</script>'
    return html("Tea", head=head) + f'<a href="https://{maker}.test/">Maker</a>'


@pytest.fixture(scope="module")
def shop(api):
    """Ran three times. /gone and /flaky changed after the first run, and /old was excluded."""
    links = ["/about", "/old", "/tea", "/flaky", "/copy", "/same", DELIVERY, *STORES]
    same = html("Same") + f"<p>{'We pack with care. ' * 30}"
    site = Site(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /private"),
            "/": html("Home", "/gone", *links),
            "/tea": tea("39.90", "Green", "old"),
            "/flaky": Says(status=502),
            "/copy": same,
            "/same": same,
            DELIVERY: "<p>Мы доставляем всё.",
            "/moved": moved("/moved-again"),
            "/moved-again": moved("/dead"),
            **{path: html(path[1:]) for path in ("/about", "/old", "/gone")},
            **{p: html(f"Store {n}", *["/moved"] * (n < 27)) for n, p in enumerate(STORES)},
        }
    )
    brand = api.brand()
    brand.site = site
    brand.save("shop", site.url, retries=0)
    brand.run("shop")
    del site.routes["/gone"]
    site.routes |= {
        "/": html("Home", *links),
        "/tea": tea("34.90", "Black", "new"),
        "/flaky": html("Back"),
    }
    brand.save("shop", site.url, retries=0, exclude=["/old"])
    brand.second = brand.run("shop")
    brand.run("shop")
    until(lambda: brand.get(f"{C}/page-counts").json()["duplicates"])
    yield brand
    site.stop()


def why(shop, url, **more):
    return shop.get(f"{C}/why", params={"url": url, **more}).json()


@pytest.mark.parametrize(
    ("typed", "outcome", "reason", "stored_as"),
    [
        ("/about", "unchanged", None, None),
        ("stores/01", "unchanged", None, None),
        ("/доставка", "unchanged", None, None),
        ("/private/unlinked", None, "robots", None),
        ("/gone", "removed", "http_404", None),
        ("/old", None, "excluded", None),
        ("/about/", None, "not_linked", "about"),
        ("/About/index.html", None, "not_linked", "about"),
        ("https://HOST/about", None, "not_linked", "about"),
        ("/about?id=5", None, "not_linked", None),
        ("other.test/about", None, "out_of_scope", None),
    ],
)
def test_why_names_the_real_cause(shop, typed, outcome, reason, stored_as):
    found = why(shop, typed.replace("HOST", shop.site.origin.removeprefix("http://")))
    assert (found["outcome"], found["reason"]) == (outcome, reason)
    assert found["stored_as"] == (stored_as and shop.site.url + stored_as)


def test_why_tells_of_earlier_executions_and_of_links_behind_redirects(shop):
    assert [a["result"] for a in why(shop, "/flaky", execution=1)["attempts"]] == ["http_502"]
    assert {"outcome": "removed", "reason": "excluded", "count": 1} in shop.second["reasons"]
    dead, (broken,) = why(shop, "/dead", all_links=True), shop.all(f"{C}/broken")
    assert dead["linked_from"] == broken["linked_from"] and dead["link_count"] == 27
    assert dead["redirected_from"] == [shop.site.url + "moved", shop.site.url + "moved-again"]
    assert shop.post(f"{C}/executions/1/cancel").json()["state"] == "finished"
    assert "has ended as finished" in shop.post(f"{C}/executions/1/pause").text


def test_the_command_line_gives_the_same_answers(api, shop):
    def run(*words):
        return api.cli.run(*words, "--brand", shop.name).stdout.decode()

    assert "failed (http_502)" in run("why", "shop", "/flaky", "--execution", "1")
    assert "@@ data: Tea: offers.price @@\n-39.90\n+34.90" in run("diff", "shop", "/tea")


def test_an_editor_finds_what_became_of_each_page(api, browser, shop):
    with console(browser, f"{api.url}/#token={shop.token}", refusals=[422]) as page:
        main = page.locator("main")
        link(page, "shop").click()
        exported = len(shop.get(f"{C}/export").text.splitlines())
        expect(main).to_contain_text(f"downloads have {exported} pages: 1 duplicate is left out")
        link(page, "History").click()
        expect(main).to_contain_text(re.compile(r"1\snew · 2\schanged · 2\sremoved"))
        link(page, "Execution 1").click()
        link(page, "Error on the site").click()
        link(page, "flaky").click()
        expect(page.get_by_role("heading", name="Error on the site (502)")).to_be_visible()

        link(page, "Pages").click()
        button(page, "Show more").click()
        link(page, "Tea").scroll_into_view_if_needed()
        top = page.evaluate("scrollY")
        link(page, "Tea").click()
        expect(page.locator("ins")).to_contain_text(["Black", "34.90", "https://new.test/"])
        page.go_back()
        expect(link(page, "Tea")).to_be_focused()
        assert page.evaluate("scrollY") == top > 1000

        link(page, "/доставка").click()
        with page.expect_download() as original:
            button(page, "Download the original").click()
        assert original.value.suggested_filename == "доставка.html"
        ask = page.get_by_label("Why not this URL?")
        ask.fill("ftp://x.test/")
        ask.press("Enter")
        expect(ask).to_have_accessible_description(re.compile("only http and https"))
        ask.fill("/dead")
        ask.press("Enter")
        with page.expect_download() as listed:
            button(page, "Download the list").click()
        assert len(listed.value.path().read_text().splitlines()) == 1 + 27


def test_only_urls_that_cannot_mislead_are_decoded(api, browser):
    clear = ["пример.рф", "münchen.de", "例え.jp", "한국.kr", "ελλάδα.gr", "مثال.مصر", "рост.ru"]
    clear += ["ドメイン名例.com", "việt.vn", "उदाहरण.भारत"]
    misleading = ["аpple.com", "рост.com", "ạpple.com", "gıthub.com", "bank.comノx.jp", "☃.net"]  # noqa: RUF001
    hosts = {host.encode("idna").decode(): host for host in clear}
    hosts |= {(code := host.encode("idna").decode()): code for host in misleading}
    wanted = {f"http://{code}/": f"http://{shown}/" for code, shown in hosts.items()}
    wanted[f"http://a.test/{quote('д?😀')}?q={quote('é')}"] = "http://a.test/д%3F😀?q=é"
    for hidden in [*map(quote, "\u202e\u200f\u2066\x85\xa0\u3164\n"), "%D0%FF", "%ED%A0%80"]:
        wanted[f"http://a.test/{hidden}"] = f"http://a.test/{hidden}"
    wanted |= {url: url for url in ("http://xn--99999999999.test/", "http://xn--a-.test/")}
    show = "async urls => urls.map((await import('/console/readable-url.js')).readableUrl)"
    with console(browser, api.url) as page:
        assert page.evaluate(show, list(wanted)) == list(wanted.values())


@pytest.mark.long
def test_the_overview_follows_a_run_and_tells_the_truth_about_it(api, browser, serve):
    brand, site = api.brand(pages=3), serve({"/": html("Home", "/1", "/2", "/3"), "*": html("P")})
    gate = threading.Event()
    site.routes["/1"] = site.routes["/sitemap.xml"] = lambda _: gate.wait(60) and html("Late")
    brand.save("shop", site.url, max_pages=500, connections=4, schedule="every 1h")
    crawler, latest = api.records.crawlers.get(brand.name, "shop"), f"{C}/executions/latest"
    turn = api.records.crawlers.next_scheduled_time(crawler)
    with console(browser, f"{api.url}/#token={brand.token}") as page:
        main = page.locator("main")
        page.clock.install()
        link(page, "shop").click()
        expect(main).to_contain_text("has not run yet")
        brand.post(f"{C}/executions")
        page.clock.fast_forward(6000)
        expect(main).to_contain_text("2 done, 1 to go")  # The open sitemap is no page.

        paused = brand.post(f"{latest}/pause").json()["execution"]
        before = brand.get(latest).json()["progress"]
        with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
            pool.submit(api.cli.backends.with_frontier, lambda f: f.drop(paused)).result()
        assert brand.get(latest).json()["progress"] == before
        api.records.crawlers.advance_schedule(crawler, turn, datetime.now(UTC) - timedelta(hours=1))
        page.clock.fast_forward(6000)
        expect(main).to_contain_text("Next run waits for the paused one to end")

        button(page, "Cancel").click()
        brand.save("shop", site.url, max_pages=500)
        gate.set()
        brand.post(f"{latest}/resume")
        until(lambda: brand.get(latest).json()["ended_at"])
        button(page, "Cancel execution").click()
        expect(page.locator("#toast")).to_contain_text("It had already finished")
        expect(main).to_contain_text("It stopped at your operator's cap of 3 pages")

        site.routes["/robots.txt"] = Says(status=500)
        brand.save("shop", site.url, retries=0)
        button(page, "Run now").click()
        expect(page.locator(".notice")).to_contain_text("The site seems to be down")
