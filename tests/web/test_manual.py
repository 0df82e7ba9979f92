"""The manual's paths that need a browser, followed as their pages tell them."""

import asyncio
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters

from tests.support.manual import Example, section
from tests.support.store_site import store_site
from tests.web.browsing import console, expect
from tests.web.conftest import until

pytestmark = pytest.mark.long

RECORDS = "docs/records.md"
STEP = re.compile(
    r"""[Cc]hoose\ \*\*(?P<control>.+?)\*\*
    | [Tt]ype\ `(?P<typed>[^`]+)`\ into\ \*\*(?P<input>[^*]+)\*\*
    | [Ss]et\ \*\*(?P<select>[^*]+)\*\*\ to\ \*\*(?P<option>[^*]+)\*\*
    | [Cc]lick\ `(?P<value>[^`]+)`
    | "(?P<seen>[^"]+)"
    """,
    re.X,
)


def follow(page, heading, site):
    """Do a section's numbered steps. What stands in quotes must appear on the screen."""
    steps = re.findall(r"^\d+\. .*(?:\n   .*)*", section(RECORDS, heading), re.M)
    text = " ".join(" ".join(steps).split()).replace("https://example.com", site.origin)
    text = text.replace("\\*", "*")
    assert steps and not re.search(r'[*`"]', STEP.sub("", text)), "a step cannot be followed"
    for step in STEP.finditer(text):
        if name := step["control"]:
            named = re.compile("^" + re.escape(name).replace("/", r"\/"))
            link, button = (page.get_by_role(role, name=named) for role in ("link", "button"))
            link.or_(button).first.click()
        elif step["input"]:
            page.get_by_label(step["input"], exact=True).fill(step["typed"])
        elif step["select"]:
            page.get_by_label(step["select"], exact=True).select_option(label=step["option"])
        elif step["value"]:
            page.frame_locator("iframe").get_by_text(step["value"], exact=True).click()
        else:
            expect(page.locator("body")).to_contain_text(step["seen"])


def assert_has_the_records_shown(page):
    head, _, *rows = re.findall(r"^\|(.*)\|$", section(RECORDS, "Make the records"), re.M)
    table = page.get_by_role("table", name="store records")
    assert rows
    for n, row in enumerate([head, *rows]):
        cells = [cell.strip() for cell in row.split("|")]
        expect(table.locator("tr").nth(n).locator("th, td")).to_have_text(cells)


def test_records_for_a_brand(api, browser, serve):
    site, brand = serve(store_site()), api.brand()
    with console(browser, api.url) as page:
        # A click just after a scroll may miss a frame that another process draws.
        page.set_viewport_size({"width": 1280, "height": 1400})
        page.get_by_label("Access token").fill(brand.token)
        page.keyboard.press("Enter")
        follow(page, "Make the records", site)
        assert_has_the_records_shown(page)
        with page.expect_download() as saved:
            page.get_by_role("button", name="Download Excel").click()
        assert saved.value.suggested_filename.endswith(".xlsx")

        follow(page, "Keep them current", site)
        crawler = brand.get("/v1/crawlers/stores").json()
        assert crawler["schedule"] == "0 6 * * *"
        assert crawler["alerts"]["emails"] == ["ana@example.com"]

        for path, body in site.routes.items():
            body = re.sub("<dl><dt>Phone</dt><dd>(.*?)</dd>", r'<p class="tel">\1</p><dl>', body)
            site.routes[path] = body.replace(">2 High Street", ">9 Mill Lane")
        follow(page, "When the site changes", site)
        expect(page.get_by_role("table", name="store records")).to_contain_text("9 Mill Lane")
        until(lambda: not brand.all("/v1/crawlers/stores/holds"))
    stores = brand.all("/v1/crawlers/stores/entities", type="store")
    assert len([store for store in stores if "phone" in store["fields"]]) == 24


def test_search_for_a_site_or_an_assistant(browser, install):
    cli = install()
    del cli.env["EMBEDDING_MODEL"]
    example = Example(cli, "docs/site-search.md").run()

    (token,) = (text.strip() for text in example.printed if text.startswith("cp_search_"))
    (tag,) = example.of_kind("html")
    with (example.site_folder / "index.html").open("a") as home:
        home.write(tag.replace("TOKEN", token))
    site = f"http://127.0.0.1:{example.ports['8080']}"
    with console(browser, site, refusals=[404]) as page:  # The site has no icon.
        page.get_by_role("combobox").press_sequentially("pasword")
        page.get_by_role("option", name="A forgotten password").click()
        expect(page).to_have_url(f"{site}/help/account.html#password")

    config, asked, answer = map(json.loads, example.of_kind("json"))
    (server,) = config["mcpServers"].values()
    assert server["command"].endswith("/bin/crawlerproj")
    arguments = ["-m", "crawlerproj", *server["args"]]

    async def ask():
        command = StdioServerParameters(command=sys.executable, args=arguments, env=cli.env)
        async with Client(command) as client:
            return (await client.call_tool("search", asked)).content[0].text

    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
        assert json.loads(pool.submit(asyncio.run, ask()).result()) == answer
