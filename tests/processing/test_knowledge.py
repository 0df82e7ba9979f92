"""From stored pages to text, search results, entities, exports and webhooks."""

import csv
import hashlib
import hmac
import json
import shutil

import pytest
from PIL import Image

from crawlerproj import BadInput, Client, NotFound
from tests.support.document_files import docx, pdf, saved
from tests.support.knowledge import STORES, client_of, save, stores
from tests.support.packs import bodies_in
from tests.support.servers import free_port
from tests.support.site import Says, html, unlabelled


def paths(site, hits):
    return [hit["url"].removeprefix(site.origin) for hit in hits]


def test_search_and_the_feed_follow_the_site_and_stay_within_the_brand(cli, client, serve):
    faq = "<nav>Menu</nav><h2>Can I return an otter?</h2><p>Within a <b>week</b>.</p>"
    site = serve(
        {
            "/": unlabelled("/faq", "/otters", "/a.pdf", "/b.docx", "/torn.pdf"),
            "/faq": faq,
            "/otters": "<title>Otters</title>Otters return to the river. An otter can swim.",
            "/a.pdf": Says(pdf("Aardvark report"), type="application/octet-stream"),
            "/b.docx": Says(docx("Pelican minutes"), type=None),
            "/torn.pdf": Says(pdf("Torn")[:90], type="application/pdf"),
        }
    )
    assert f"{site.origin}/torn.pdf (broken" in cli.crawl(site.url).stderr
    best = cli.run("search", cli.name, "can", "I", "return otters?", "--json").json[0]
    assert (best["type"], best["snippet"]) == ("faq", "Within a week.")
    found = {
        word: paths(site, client.search(cli.name, word)) for word in ("aardvark", "pelican", "menu")
    }
    assert found == {"aardvark": ["/a.pdf"], "pelican": ["/b.docx"], "menu": []}
    markdown = cli.run("cat", cli.name, site.origin + "/faq", "--markdown").stdout
    assert markdown == b"## Can I return an otter?\n\nWithin a **week**.\n"
    cursor = list(client.changes(cli.name))[-1]["id"]

    site.routes["/otters"] = "Narwhals"
    del site.routes["/faq"]
    cli.crawl(site.url, "--no-process")
    site.routes["/otters"] = "Walruses"
    cli.crawl(site.url)
    assert (client.search(cli.name, "otter"), list(client.entities(cli.name))) == ([], [])
    changes = cli.run("changes", cli.name, "--after", cursor, "--json").json
    assert [change["outcome"] for change in changes] == ["changed", "removed", "changed"]
    assert changes[-1]["hash"] == "sha256:" + hashlib.sha256(b"Walruses").hexdigest()

    crawler = cli.backends.records.crawlers.get("default", cli.name)
    shutil.rmtree(next((cli.home / "search").glob(f"layout-*/{crawler.id}")))
    with client_of(cli) as fresh:
        assert paths(site, fresh.search(cli.name, "walrus")) == ["/otters"]
    with Client("other", cli.env) as other:
        with pytest.raises(NotFound):
            other.search(cli.name, "walrus")
        assert other.crawl(site.origin + "/a.pdf", name=cli.name, rate=0)["counts"]["new"] == 1
        assert other.search(cli.name, "walrus") == []
        with pytest.raises(BadInput, match="max_pages"):
            other.crawl(site.url, max_pages=0)


def test_a_connector_follows_the_site_but_not_a_redesign(cli, client, serve):
    def names():
        return {e["fields"]["code"]: e["fields"]["name"] for e in client.entities(cli.name)}

    site = serve(
        {"/stores/1": stores(a="Leeds", b="Lyon"), "/stores/2": stores(c="Graz", d="Bern")}
    )
    site.routes["/"] = html("Home", *site.routes)
    cli.crawl(site.url)
    save(cli, site.url, STORES)
    asked = len(site.log)
    assert len(cli.run("preview", cli.name, "--json").json) == 4 and names() == {}
    assert cli.run("reprocess", cli.name).code == 0
    assert (names(), len(site.log)) == (
        {"a": "Leeds", "b": "Lyon", "c": "Graz", "d": "Bern"},
        asked,
    )
    ids = {entity["fields"]["code"]: entity["id"] for entity in client.entities(cli.name)}

    site.routes |= {"/stores/1": stores(c="Graz Mitte", a="Leeds"), "/stores/2": "No more stores"}
    cli.crawl(site.url)
    assert (names(), client.search(cli.name, "bern")) == ({"a": "Leeds", "c": "Graz Mitte"}, [])
    assert {entity["id"] for entity in client.entities(cli.name)} == {ids["a"], ids["c"]}

    site.routes["/stores/2"] = stores(e="Oslo")
    cli.crawl(site.url)
    # A page that could not be read is no sign that the connector still works.
    site.routes |= {"/stores/1": "<div class=shop>Leeds</div>", "/stores/2": Says(status=500)}
    warned = cli.crawl(site.url, "--retries", "0").stderr
    assert "matches nothing any more; its 2 entities are kept" in warned and len(names()) == 3
    site.routes["/stores/2"] = stores(e="Oslo")
    save(cli, site.url, STORES.replace("li.store", "li[data-code=e]"))
    cli.crawl(site.url)
    assert names() == {"e": "Oslo"}

    save(cli, site.url)  # Without the connector, though no page changes.
    cli.crawl(site.url)
    assert names() == {}


def test_exports_open_elsewhere_and_images_are_stored_when_asked(cli, client, serve):
    product = {"@type": "Product", "name": "-Lamp</b>", "offers": {"@type": "Offer", "price": 5}}
    picture = saved(Image.new("RGB", (8, 6)), "PNG")
    cdn = serve({"/p": Says(picture, type="binary/octet-stream"), "/none": "A page"})
    home = html(
        "=SUM(A1)",
        "a",
        "b",
        head=f'<script type="application/ld+json">{json.dumps(product)}</script>',
    )
    home += f'<img alt="A red lamp" src="{cdn.origin}/p"><img src="{cdn.origin}/none">'
    site = serve({"/": Says(home, headers={"ETag": '"1"'}), "/a": "Zoë", "/b": "Zoë"})
    assert cli.crawl(site.url, "--no-process").counts == {"new": 3}
    assert cli.crawl(site.url, "--images").counts == {"unchanged": 3, "new": 1, "skipped": 1}
    (image,) = (page for page in client.pages(cli.name) if page["content_type"] == "image/png")
    assert (image["facts"]["alt"], image["facts"]["width"]) == ("A red lamp", 8)
    assert client.search(cli.name, "red lamp")[0]["url"] == cdn.origin + "/p"

    for name in ("pages.csv", "pages.warc.gz", "things.jsonld"):
        assert cli.run("export", cli.name, "-o", name).code == 0
    with (cli.folder / "pages.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["url"]: row for row in csv.DictReader(file)}
    assert (rows[site.url]["title"], rows[site.origin + "/a"]["text"]) == ("'=SUM(A1)", "Zoë")
    assert dict(bodies_in([(cli.folder / "pages.warc.gz").read_bytes()])) == {
        site.url: home.encode(),
        site.origin + "/a": "Zoë".encode(),
        site.origin + "/b": "Zoë".encode(),
        cdn.origin + "/p": picture,
    }
    nodes = {
        n["@type"]: n for n in json.loads((cli.folder / "things.jsonld").read_text())["@graph"]
    }
    assert nodes["Offer"]["itemOffered"] == {"@id": nodes["Product"]["@id"]}
    table = cli.run("export", cli.name, "--type", "Product", "--format", "csv").stdout.decode()
    assert ",'-Lamp" in table


def test_webhooks_are_signed_ordered_and_retried_though_search_is_down(cli, client, serve):
    site = serve({"/": html("Home", "/a"), "/a": html("A")})
    hook = serve({"/hook": lambda asked: Says(status=500 if asked.nth == 1 else 204)})
    save(cli, site.url, f'webhook = {{ url = "{hook.origin}/hook", secret_env = "HOOK" }}')
    cli.env |= {"HOOK": "s3cret", "SEARCH_URL": f"http://127.0.0.1:{free_port()}"}
    report = cli.crawl(site.url)
    assert "SEARCH_URL" in report.stderr and "Retrying" not in report.stderr
    summary = report.summary
    for asked in hook.log:
        signature = hmac.new(b"s3cret", asked.body, hashlib.sha256).hexdigest()
        assert asked.headers["x-crawlerproj-signature"] == f"sha256={signature}"
    refused, changes, ended = (json.loads(asked.body) for asked in hook.log)
    assert refused["changes"] == changes["changes"] == list(client.changes(cli.name))
    assert (ended["event"], ended["summary"]) == ("execution_ended", summary)
