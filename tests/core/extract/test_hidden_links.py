"""Links that are not in a plain <a> tag."""

import pytest

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.link_relations import pages_in_link_headers
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.policy.load_more import loads_more, only_reads

ORIGIN = "http://a.test"


def read(body, **options):
    return read_html(body.encode(), f"{ORIGIN}/list", "text/html", **options)


def links(body, **options):
    return [link.removeprefix(ORIGIN) for link in read(body, **options).links]


def test_link_tags_lead_to_translations_and_neighbours_only():
    assert links(
        '<link rel="Alternate" hreflang="de" href="/de/"><link rel=next href="?page=3">'
        '<link rel="prev prefetch" href="?page=1"><link rel=alternate media=print href=/print>'
        '<link rel=alternate hreflang=de type="application/rss+xml" href=/de/feed>'
        "<link rel=preload href=/next.js><link rel=next>"
    ) == ["/de/", "/list?page=3", "/list?page=1"]


def test_link_headers_are_read_with_their_commas_and_quotes():
    assert pages_in_link_headers(
        [
            b'</a,b>; title="x, </no>; rel=next"; REL="Next last", </_next/s.css>; rel=preload',
            b"<http://a.test/fr>;hreflang=fr;rel=alternate,</p>;rel=prev;rel=x, <broken; rel=next",
        ]
    ) == ["/a,b", "http://a.test/fr", "/p"]


def test_shadow_roots_have_links_and_text_and_plain_templates_do_not():
    body = (
        '<x-a><template shadowrootmode="open"><a href="/a">A</a><template><a href="/no"></a>'
        '</template><x-b><template shadowrootmode="closed"><a href="/b" data-method="delete">B</a>'
        f"<p>{'Words. ' * 40}</p></template></x-b></template></x-a><script src=app.js></script>"
    )
    assert links(body) == ["/a", "/b"]
    assert links(body, with_actions=True) == ["/a"]
    assert not needs_javascript(read(body).tree)


@pytest.mark.parametrize(
    ("control", "followed"),
    [
        ('<button data-url="/list?p=2"><b>Load more</b> posts…</button>', True),
        ('<div class="js-loadMore" data-href="?p=2">Plus</div>', True),
        ('<ul data-next-page-url="list?p=2"><li>One</ul>', True),
        ('<tr hx-get="/list?p=2" hx-trigger="revealed">', True),
        ('<button hx-get="/list?p=2">Weitere Artikel laden</button>', True),
        ('<button data-url="/list?p=2">Share</button>', False),
        ('<button data-next-page="2">Load more</button>', False),
        ('<button data-url="/list?p={page}">Load more</button>', False),
        ('<button data-url="/list?p=2" data-method="post">Load more</button>', False),
        ('<button data-url="/posts/4/delete">Load more</button>', False),
        ('<button data-url="/list?p=2&_wpnonce=5f2a9c01bd">Load more</button>', False),
        ('<button data-url="http://b.test/list?p=2">Load more</button>', False),
    ],
)
def test_a_control_names_the_next_page(control, followed):
    body = f"<table>{control}</table>" if control.startswith("<tr") else control
    assert links(body) == ["/list?p=2"] * followed


def test_a_control_that_also_acts_does_not_count_as_load_more():
    assert loads_more("", {"aria-label": "Show 20 more results"})
    assert not loads_more("Show more and subscribe", {})
    assert not loads_more("Delete", {"class": "load-more"})
    assert not loads_more("Load more", {"hx-post": "/x"})


def test_only_gets_and_graphql_queries_count_as_reading():
    assert only_reads("GET", f"{ORIGIN}/items?page=2", b"")
    assert only_reads("POST", f"{ORIGIN}/graphql", b'{"query": "query A { items { id } }"}')
    assert not only_reads("POST", f"{ORIGIN}/graphql", b'{"query": "mutation { like }"}')
    assert not only_reads("POST", f"{ORIGIN}/items", b"page=2")
    assert not only_reads("GET", f"{ORIGIN}/items/4/delete", b"")


def test_a_base_over_the_limit_for_links_is_ignored():
    assert links(f'<base href="/{"b" * 8200}/"><a href="a">A</a>') == ["/a"]
