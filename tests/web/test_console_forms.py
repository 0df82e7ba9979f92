"""The crawler's form loses nothing, and takes what an editor has at hand."""

import threading

import pytest

from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.options import FLAGS
from tests.support.site import html
from tests.web.browsing import button, console, expect, link
from tests.web.conftest import until

C = "/v1/crawlers/c"
A = "http://127.0.0.1/"
SCHEDULES = {
    "weekly": "every 7d",
    "Every 90 seconds": "every 90s",
    "5 06 * * *": "5 6 * * *",
    "30 6 * * MON-fri": "30 6 * * mon,tue,wed,thu,fri",
    "0 0 * * 0,3,7": "0 0 * * wed,sun",
    "0 23 L * *": "0 23 L * *",
    **{line: line for line in ("0 6 31 * *", "0 6 1 * mon", "0 6 * * 5L", "*/5 * * * *")},
}
THROUGH_THE_FIELDS = """async (schedules) => {
    const { fieldsOf, scheduleOf } = await import("/console/views/schedule.js");
    return schedules.map((cron) => scheduleOf({ cron, ...fieldsOf(cron) }));
}"""


def test_a_pasted_list_and_a_weekly_schedule_make_a_crawler(api, browser):
    brand = api.brand()
    address = f"{api.url}/#token={api.brand(kind='search').token}"
    with console(browser, address, refusals=[403], width=390) as page:
        expect(page.get_by_text("That token is for a search box")).to_be_visible()
        page.get_by_label("Access token").fill(brand.token)
        page.keyboard.press("Enter")
        link(page, "Create your first crawler").click()
        names = page.locator("form [name]").evaluate_all("all => all.map(each => each.name)")
        assert FLAGS.keys() - set(names) == {"schedule"}  # It is several fields.
        assert page.evaluate(THROUGH_THE_FIELDS, list(SCHEDULES)) == list(SCHEDULES.values())
        assert button(page, "Sign out").bounding_box()["height"] >= 44

        page.get_by_label("Name", exact=True).fill("c")
        page.get_by_label("Start URLs").fill(f"URL\n{A}1\nTBD\n{A}2 {A}3\nhttp//a\n{A}4,\n{A}5")
        page.get_by_label("Schedule").select_option("Every week")
        page.get_by_label("Friday").check()
        page.get_by_label("Time", exact=True).fill("07:30")
        page.get_by_label("Time zone").select_option("Asia/Tokyo")
        button(page, "Create only").click()
        expect(page.get_by_label("Start URLs")).to_be_focused()
        expect(page.locator(".bad-lines li")).to_contain_text(["Line 3", "Line 4", "Line 5"])
        button(page, "Keep only the 3 good URLs").click()
        sheet = {"name": "a.csv", "mimeType": "text/csv", "buffer": f"n;url\nx;{A}6".encode()}
        page.locator("[type=file]").set_input_files(sheet)
        expect(page.locator(".preview")).to_contain_text("and 1 more")
        next_run = page.locator("#next-run time")
        expect(next_run).to_contain_text("7:30")
        expect(next_run).to_contain_text("GMT+9")
        promised = next_run.get_attribute("datetime")
        button(page, "Create only").click()
        expect(page.get_by_role("heading", name="c", exact=True)).to_be_visible()
    saved = brand.get(C).json()
    assert saved["urls"] == [A + n for n in "1456"]
    assert (saved["schedule"], saved["timezone"]) == ("30 7 * * mon,fri", "Asia/Tokyo")
    assert saved["next_run"] == promised


def test_neither_my_edits_nor_anothers_are_lost(api, browser):
    brand = api.brand()
    brand.save("c", A, schedule="30 6 * * MON-fri")
    with console(browser, f"{api.url}/#token={brand.token}", refusals=[401, 404, 412]) as page:
        page.goto(f"{api.url}/#/crawlers/c/settings")
        limit = page.get_by_label("Page limit")
        limit.fill("7")
        for leave in (link(page, "History").click, page.go_back, button(page, "Sign out").click):
            leave()
            button(page, "Keep editing").click()
            page.wait_for_url("**/settings")
            expect(limit).to_have_value("7")
        assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")

        page.evaluate("sessionStorage.setItem('crawlerproj.token', 'outdated')")
        button(page, "Save changes").click()
        page.get_by_label("Access token").fill(brand.token)
        page.keyboard.press("Enter")
        theirs = brand.save(
            "c", A, schedule="30 6 * * MON-fri", auth={"type": "bearer", "token": "t"}
        )
        button(page, "Save changes").click()
        expect(page.get_by_role("dialog")).to_contain_text("What changed: the login")
        button(page, "Save my changes").click()
        expect(page.get_by_text("Saved.")).to_be_visible()
        saved = brand.get(C).json()
        assert saved == theirs | {"max_pages": 7, "revision": saved["revision"]}

        page.wait_for_url("**/c")
        page.goto(f"{api.url}/#/crawlers/c/settings")
        limit.fill("8")
        brand.delete(C)
        button(page, "Save changes").click()
        expect(page.get_by_text("This crawler was deleted")).to_be_visible()
        link(page, "Crawlers").click()
        button(page, "Discard changes").click()
        expect(link(page, "Create your first crawler")).to_be_visible()


@pytest.mark.long
def test_saving_the_operators_running_crawler_asks_first(api, browser, serve):
    gate, brand = threading.Event(), api.brand()
    site = serve({"/": lambda _: gate.wait(60) and html("Home")})
    options = {"auth": {"type": "bearer", "token_env": "OPERATOR_SECRET"}}
    spec = check_crawler([site.url], options, brand=brand.name, name="c", with_tables=True)
    revision = api.records.crawlers.save(spec).revision
    brand.post(f"{C}/executions")

    def state():
        saved = brand.get(C).json()
        return saved["latest"]["state"], saved["revision"] == revision, saved["api_made"]

    until(lambda: state()[0] == "running")
    with console(browser, f"{api.url}/#token={brand.token}", refusals=[422]) as page:
        page.goto(f"{api.url}/#/crawlers/c/settings")
        button(page, "Save changes").click()
        expect(page.get_by_text("Nothing was changed.")).to_be_visible()
        link(page, "Settings").click()
        page.get_by_label("Page limit").fill("7")
        button(page, "Save changes").click()
        expect(page.get_by_role("dialog")).to_contain_text("secrets for the login do not carry")
        button(page, "Do not save").click()
        assert state() == ("running", True, False)
        button(page, "Save changes").click()
        button(page, "Save and cancel the run").click()
        page.get_by_label("Enter the token").fill("our own")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Saved.")).to_be_visible()
    gate.set()
    assert state() == ("cancelled", False, True)
