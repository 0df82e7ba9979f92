"""Text that repeats across a site leaves its pages."""

import json

import pytest

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.processing.site_templates import template_of
from crawlerproj.processing.text.main_text import main_content
from crawlerproj.stores.records.site_blocks import PageBlocks
from tests.support.knowledge import client_of, save

OFFER = "Join the Quimby club and have every parcel delivered by bicycle."
SHARED = (
    "<p>In stock</p><p>$5 for the first week, and the same for each week after it.</p>"
    "<table><tr><td>Every one of these is made by hand in our own workshop.</table>"
    "<pre>install --everything --from-the-usual-place --without-asking</pre>"
)
ANIMALS = ["otter", "heron", "stoat", "crane", "shrew", "raven"]


def page(name, more=""):
    return (
        f"<title>{name}</title><h1>{name}</h1><div><h2>Club</h2><p>{OFFER}</p></div>"
        f"<h2>Details</h2><p>This one is shaped like a {name}.</p>{SHARED}{more}"
    )


def learned(pages):
    keys = [main_content(parse(each.encode())).block_keys for each in pages]
    return template_of([PageBlocks("", each) for each in keys], frozenset())


def text(html, template):
    return main_content(parse(html.encode()), "http://a.test/page", template).text


def test_labels_prices_tables_and_code_stay_although_they_repeat():
    whole = text(page("otter"), frozenset())
    expected = whole.replace(f"Club\n\n{OFFER}\n\n", "")
    assert text(page("otter"), learned(map(page, ANIMALS))) == expected != whole


def test_a_page_with_no_text_of_its_own_keeps_what_repeats():
    assert OFFER in text(f"<h1>Club</h1><div><p>{OFFER}</p></div>", learned(map(page, ANIMALS)))


def test_copies_of_a_page_and_a_few_pages_make_no_template():
    assert not learned([page("otter")] * 9)
    assert not learned(map(page, ANIMALS[:4]))


@pytest.mark.parametrize(("before", "expected"), [(set(), set()), ({-1}, {-1})])
def test_a_block_leaves_the_template_at_a_lower_share_than_it_joins(before, expected):
    pages = [PageBlocks("", [n, -1] if n < 6 else [n]) for n in range(20)]
    assert template_of(pages, frozenset(before)) == expected


def test_only_the_home_page_keeps_what_repeats_unless_a_selector_keeps_it(cli, serve):
    def with_offer():
        rows = [
            json.loads(row) for row in cli.run("export", cli.name, "--markdown").stdout.splitlines()
        ]
        assert all((OFFER in row["text"]) == (OFFER in row["markdown"]) for row in rows)
        return [row["url"] for row in rows if OFFER in row["text"]]

    cli.processes = True
    home = page("home", "".join(f"<a href=/{name}>{name}</a> " for name in ANIMALS))
    site = serve({"/": home} | {f"/{name}": page(name) for name in ANIMALS})
    save(cli, site.url)
    cli.run("run", cli.name)
    with client_of(cli) as client:
        assert with_offer() == [site.url]
        assert len(client.search(cli.name, "quimby")) == 1
        assert len(list(client.changes(cli.name))) == 7

    save(cli, site.url, 'keep_selectors = "div > p"')
    cli.run("process", cli.name)
    assert len(with_offer()) == 7
