"""One URL stands for a page's copies, and lists rank below the pages that they quote."""

import json

import pytest

from tests.support.shop import TOPICS, about, canonical, doc, exported, feed, found, shop, why
from tests.support.site import Says, html

TENTS = doc("Tents", about("tents"))


@pytest.fixture(autouse=True)
def processing(cli):
    cli.processes = True


def test_copies_leave_the_results_but_stay_stored(cli, serve):
    product = {"@context": "https://schema.org", "@type": "Product", "name": "Dome"}
    data = f'<script type="application/ld+json">{json.dumps(product)}</script>'
    pages = dict.fromkeys(["/tents/", "/tents", "/a/tents"], doc("Tents", about("tents"), data))
    pages["/tents/print"] = doc("Print: Tents", about("tents") + "<p>Printed on 3 May</p>")
    site = serve(
        {"/": html("Home", *pages).replace("tents<", "<").replace("tents/<", "<"), **pages}
    )
    assert cli.crawl(site.url).counts == {"new": 5}
    assert sorted(exported(cli, site)) == ["/", "/tents"]
    assert found(cli, site, "weekend") == ["/tents"]
    assert len(cli.run("entities", cli.name, "--json").json) == 1
    assert why(cli, site, "/tents/print")["duplicate_of"] == site.origin + "/tents"
    assert b"Printed" in cli.run("cat", cli.name, site.origin + "/tents/print").stdout
    warc = cli.run("export", cli.name, "--format", "warc").stdout
    assert warc.count(b"\x1f\x8b\x08") >= 5


def test_a_wrong_canonical_hides_nothing(cli, serve):
    pages = {f"/{t}": doc("Shop", about(t), canonical("/")) for t in TOPICS[:3]}
    pages["/loop-a"] = doc("Loop", about("loops"), canonical("/loop-b"))
    pages["/loop-b"] = doc("Loop", about("loops"), canonical("/loop-a"))
    site = serve({"/": doc("Shop", about("goods") + html("", *pages)), **pages})
    cli.crawl(site.url)
    shown = set(exported(cli, site))
    assert shown - {"/loop-a", "/loop-b"} == {"/", "/kayaks", "/paddles", "/tents"}
    assert len(shown) == 5


def test_a_copy_takes_over_when_its_original_goes_or_differs(cli, serve):
    site = serve(shop(0, "/a/tents", "/b/c/tents") | {"/a/tents": TENTS, "/b/c/tents": TENTS})
    cli.crawl(site.url)
    site.routes |= shop(0, "/a/tents", "/b/c/tents", "/tents") | {"/tents": TENTS}
    cli.crawl(site.url)
    assert found(cli, site, "weekend") == ["/tents"]
    site.routes["/tents"] = Says("Gone", 410)
    cli.crawl(site.url)
    assert found(cli, site, "weekend") == ["/a/tents"]
    site.routes["/a/tents"] = doc("Tents", about("tents").replace("two", "three"))
    cli.crawl(site.url)
    assert sorted(found(cli, site, "weekend")) == ["/a/tents", "/b/c/tents"]


def test_an_edit_is_reported_once_and_the_owner_can_keep_a_copy(cli, serve):
    twins = ["/tents", "/tents/"]
    site = serve(shop(0, *twins) | dict.fromkeys(twins, TENTS))
    cli.crawl(site.url)
    site.routes |= dict.fromkeys(twins, doc("Tents", about("tents") + "<p>Now in red.</p>"))
    cli.crawl(site.url)
    assert feed(cli, site)[3:] == [("/tents", "changed")]
    cli.crawl(site.url, "--always-fetch", "/tents/")
    assert sorted(found(cli, site, "weekend")) == twins


def test_a_list_ranks_below_a_post_but_is_found_by_its_title(cli, serve):
    opening = "<p>A split paddle shaft takes glue, twine and one dry evening to repair.</p>"
    teaser = f'<div><h2><a href="/post">Repairs</a></h2>{opening}</div>'
    post = doc("Repairs", opening + "".join(map(about, TOPICS)) + "<p>See the workshop.</p>")
    site = serve(shop(0, "/tag") | {"/tag": doc("Workshop", teaser), "/post": post})
    cli.crawl(site.url)
    assert found(cli, site, "twine") == ["/post", "/tag"]
    assert found(cli, site, "workshop") == ["/tag", "/post"]
