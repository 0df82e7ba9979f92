"""Recognises a page that mostly leads to other pages, such as a tag page or an archive."""

from collections.abc import Collection

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.cards import OTHER_PAGE
from crawlerproj.core.policy.hash_routes import document_of, route_in
from crawlerproj.core.policy.urls import resolve, site_of

_LINKED_HEADINGS = ":is(h2, h3, h4, h5) a[href], a[href]:has(h2, h3, h4), article h1 a[href]"
_HEADINGS = "h1, h2, h3, h4, h5"
_MOST_TEASERS = 100
_MOST_LINES = 400
_MOST_LINKS = 1000
_FEWEST_LINKS = 3
_TEASER_DEPTH = 4
_LINE_START = 60


def is_list(tree: LexborHTMLParser, text: str, own_urls: Collection[str]) -> bool:
    """Tell whether most of the main text is teasers or links. `own_urls` starts with the page's."""
    lines = [line for raw in text.split("\n", _MOST_LINES)[:_MOST_LINES] if (line := _bare(raw))]
    whole = sum(map(len, lines))
    links = [a for a in tree.css(_LINKED_HEADINGS)[:_MOST_TEASERS] if _leads_away(a, own_urls)]
    if teasers := "".join(_bare(_teaser_around(link).text()) for link in links):
        quoted = sum(len(line) for line in lines if line[:_LINE_START] in teasers)
        if 2 * quoted > whole:
            return True
    # Links are short, so a page of paragraphs is spared a look at each of its links.
    if 2 * sum(len(line) for line in lines if len(line) < 100) <= whole:
        return False
    labels = {_bare(a.text()) for a in tree.css(OTHER_PAGE)[:_MOST_LINKS]}
    linked = [line for line in lines if line in labels]
    return len(linked) >= _FEWEST_LINKS and 3 * sum(map(len, linked)) > 2 * whole


def _leads_away(link: LexborNode, own_urls: Collection[str]) -> bool:
    href, url = link.attrs.get("href") or "#", next(iter(own_urls))
    page = resolve(href, document_of(url))
    target = page and page + route_in(href)
    if href.startswith("#") and not route_in(href):
        return False
    return bool(target and target not in own_urls and site_of(target) == site_of(url))


def _teaser_around(link: LexborNode) -> LexborNode:
    """Return the largest element near the link that holds no other teaser and no page heading."""
    chain = [link]
    while (
        len(chain) <= _TEASER_DEPTH and (up := chain[-1].parent) and up.tag not in ("body", "main")
    ):
        if up.tag in ("article", "li"):
            return up
        chain.append(up)
    return next((node for node in reversed(chain) if len(node.css(_HEADINGS)) <= 1), link)


def _bare(text: str) -> str:
    return "".join(text.split())
