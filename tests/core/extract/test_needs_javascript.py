"""Which pages look as if only their scripts could fill them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.needs_javascript import needs_javascript

BUNDLE = '<script src="/main.js"></script>'
PROSE = "<p>" + "A sentence that the server wrote. " * 10 + "</p>"
MENU = "<nav>" + '<a href="/x">A section of the site</a>' * 30 + "</nav>"
ANALYTICS = '<script async src="/gtag/js?id=1"></script>'
SHELLS = [
    '<title>Loading</title><div id="app"></div><script>app.innerHTML="<p>Hello</p>"</script>',
    '<div id="root"><img src="/spinner.gif"></div><SCRIPT type="module" src="/a.js"></SCRIPT>',
    "<app-root>Loading…</app-root>" + BUNDLE,
    '<div class="x"><p>Loading, one moment...</p></div>' + BUNDLE,
    "<h1>Shop</h1><noscript>You need to enable JavaScript to run this app.</noscript>" + BUNDLE,
    f'<header>{PROSE}</header>{MENU}<div id="app"></div><footer>{PROSE}</footer>{BUNDLE}',
    f'{MENU}<div id="unusual"></div>{BUNDLE}',
    "<h1>Shop</h1><main></main>" + BUNDLE,
    f'<div id="__next"></div><template>{PROSE}</template>{ANALYTICS}{BUNDLE}',
]
ORDINARY = [
    "",
    '<div id="app"></div>',
    f'<div id="root">{PROSE}</div>{BUNDLE}',
    f'{PROSE}<div id="app"></div>{BUNDLE}',
    '<div id="app"><h1>Hello</h1></div>' + BUNDLE,
    "<h1>Contact</h1><p>Call us.</p>" + ANALYTICS,
    "<h1>Contact</h1><p>Call us.</p>" + BUNDLE,
    '<div id="app"></div><script type="application/ld+json">{}</script>' + ANALYTICS,
    '<img src="/photo.jpg">' + BUNDLE,
    '<frameset><frame src="/a"></frameset>' + BUNDLE,
]


def judge(html):
    tree = LexborHTMLParser(html.encode())
    before = tree.html
    verdict = needs_javascript(tree)
    assert tree.html == before
    return verdict


@pytest.mark.parametrize("html", SHELLS, ids=range(len(SHELLS)))
def test_shells(html):
    assert judge(html)


@pytest.mark.parametrize("html", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_pages(html):
    assert not judge(html)


@given(st.lists(st.sampled_from(SHELLS + ORDINARY), max_size=4))
def test_a_page_with_prose_of_its_own_is_never_a_shell(parts):
    assert not judge(PROSE + "".join(parts))


@pytest.mark.parametrize("comment", ["<!-- a -->", "<?php a ?>"])
def test_a_comment_in_an_empty_body_is_not_content(comment):
    assert needs_javascript(parse(f"<body>{comment}<script src=/app.js></script>".encode()))
