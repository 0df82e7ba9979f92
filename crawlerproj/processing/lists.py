"""Recognises a page that mostly leads to other pages, such as a tag page or an archive."""

from collections import defaultdict
from collections.abc import Collection, Mapping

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
_FEWEST_ENTRIES = 30
_TEASER_DEPTH = 4
_LINE_START = 60
_LONGEST_TEASER = 400


def is_list(tree: LexborHTMLParser, text: str, own_urls: Collection[str]) -> bool:
    """Tell whether most of the main text is teasers or links. `own_urls` starts with the page's."""
    lines = [line for raw in text.split("\n", _MOST_LINES)[:_MOST_LINES] if (line := _bare(raw))]
    whole = sum(map(len, lines))
    links = [a for a in tree.css(_LINKED_HEADINGS)[:_MOST_TEASERS] if _leads_away(a, own_urls)]
    if _is_quoted(lines, links):
        return True
    # A teaser is short, so a page of long paragraphs is spared a look at each of its links.
    if 2 * sum(len(line) for line in lines if len(line) < _LONGEST_TEASER) <= whole:
        return False
    labels = defaultdict(list)
    for link in tree.css(OTHER_PAGE)[:_MOST_LINKS]:
        labels[_bare(link.text())].append(link)
    if _is_quoted(lines, _read_more_links(labels, own_urls)):
        return True
    if _is_an_index(lines, labels):
        return True
    linked = [line for line in lines if line in labels]
    return len(linked) >= _FEWEST_LINKS and 3 * sum(map(len, linked)) > 2 * whole


def _is_an_index(lines: list[str], labels: Collection[str]) -> bool:
    """Tell whether most lines end in a comma and a link of their own, as in a book's index."""
    if len(lines) < _FEWEST_ENTRIES or 2 * len(labels) < len(lines):
        return False
    ends = [line.rpartition(",")[2] for line in lines]
    linked = [end for end in ends if end in labels]
    return 3 * len(linked) > 2 * len(lines) and 3 * len(set(linked)) > len(lines)


def _is_quoted(lines: list[str], links: list[LexborNode]) -> bool:
    """Tell whether most of the text stands in the teasers around these links."""
    teasers = "".join(_bare(_teaser_around(link).text()) for link in links)
    quoted = sum(len(line) for line in lines if line[:_LINE_START] in teasers) if teasers else 0
    return 2 * quoted > sum(map(len, lines))


def _read_more_links(
    labels: Mapping[str, list[LexborNode]], own_urls: Collection[str]
) -> list[LexborNode]:
    """Return links with one label that lead to different pages, each from a short teaser."""
    for label, links in labels.items():
        paths = {(link.attrs.get("href") or "").partition("?")[0] for link in links}
        if len(label) > 3 and len(paths) == len(links) > 1:
            away = [link for link in links[:_MOST_TEASERS] if _leads_away(link, own_urls)]
            if all(len(_teaser_around(link).text()) < _LONGEST_TEASER for link in away):
                return away
    return []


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
