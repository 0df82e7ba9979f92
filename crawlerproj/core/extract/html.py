"""Extracts everything that the crawl needs from an HTML page, in one parse."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.action_markup import action_links_in
from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.link_relations import leads_to_a_page
from crawlerproj.core.extract.links import links_within_limits, resolve_links
from crawlerproj.core.extract.next_urls import next_urls
from crawlerproj.core.extract.parse_cost import is_safe_to_parse
from crawlerproj.core.extract.route_links import route_links
from crawlerproj.core.extract.shadow_roots import shadow_trees
from crawlerproj.core.extract.visible_text import visible_text
from crawlerproj.core.policy.hash_routes import document_of, route_in
from crawlerproj.core.policy.robots_rules import TOKEN
from crawlerproj.core.policy.urls import normalize

_LONGEST_TEXT = 1000
_MOST_ANCESTORS = 30
_METADATA_AND_LINK_TAGS = "area, base, frame, iframe, link, meta, title"
_FEEDS = ("application/rss+xml", "application/atom+xml")
_REFRESH = re.compile(
    r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
# A refresh with a longer delay is a session timeout or the like, not a redirect.
_LONGEST_REFRESH_S = 30


@dataclass(slots=True)
class HtmlFacts:
    tree: LexborHTMLParser = field(compare=False)
    utf8: bytes = field(compare=False)
    charset: str
    safe_to_parse: bool
    base: str = ""
    title: str | None = None
    description: str | None = None
    language: str | None = None
    canonical_url: str | None = None
    refreshes_to: str | None = None
    refresh_s: int = 0
    robots: list[str] = field(default_factory=list)
    hrefs: list[str] = field(default_factory=list, compare=False)  # These are as written.
    links: list[str] = field(default_factory=list)
    action_links: list[list[str]] | None = None

    def text(self) -> str:
        return visible_text(self.tree)


def read_html(
    body: bytes,
    url: str,
    content_type: str | None,
    *,
    with_actions: bool = False,
    with_feeds: bool = False,
    refresh: str | None = None,
    header_links: Iterable[str] = (),
    with_routes: bool = False,
) -> HtmlFacts:
    """Parse a page. `refresh` is the header of that name, which browsers obey like the meta tag.

    `with_actions` moves the links that are marked up as buttons from `links` to `action_links`.
    `header_links` are the URLs that the `Link` header adds. `with_routes` keeps the hash routes
    of links.
    """
    text, charset = as_utf8(body, content_type)
    safe = is_safe_to_parse(text)
    tree = parse(text, safe_to_parse=safe)
    facts = HtmlFacts(tree, text, charset, safe)
    base: str | None = None
    canonical: str | None = None
    hrefs = [href for node in tree.tags("a") if (href := node.attrs.get("href")) is not None]
    shadows = list(shadow_trees(tree)) if b"shadowrootmode" in text else []
    for shadow in shadows:
        hrefs += [node.attributes["href"] or "" for node in shadow.css("a[href], area[href]")]
    for node in tree.css(_METADATA_AND_LINK_TAGS):
        tag, attributes = node.tag, node.attributes
        if tag == "meta":
            content = attributes.get("content") or ""
            name = (attributes.get("name") or "").strip().lower()
            if name in ("robots", TOKEN) and not _inside(node, "noscript"):
                facts.robots.append(content)
            elif name == "description":
                facts.description = facts.description or _one_line(content)
            elif (attributes.get("http-equiv") or "").strip().lower() == "refresh":
                refresh = refresh or (None if _inside(node, "noscript") else content)
        elif tag == "link":
            if "canonical" in (attributes.get("rel") or "").lower().split():
                canonical = canonical or attributes.get("href")
            elif (href := attributes.get("href")) and (
                leads_to_a_page(attributes) or (with_feeds and attributes.get("type") in _FEEDS)
            ):
                hrefs.append(href)
        elif tag == "title":
            if facts.title is None and not _inside(node, "svg"):
                facts.title = _one_line(node.text())
        elif tag == "base":
            if base is None and "href" in attributes:
                base = normalize(attributes["href"] or "", url) or document_of(url)
        elif href := attributes.get("href" if tag == "area" else "src"):
            hrefs.append(href)
    base = facts.base = base or document_of(url)
    if tree.root:
        facts.language = _one_line(tree.root.attrs.get("lang") or "")
    facts.canonical_url = _canonical_url(canonical, base, url) if canonical else None
    if refresh and (found := _REFRESH.match(refresh)):
        href = (found[2] or found[3] or found[4] or "").strip()
        if href and int(found[1]) <= _LONGEST_REFRESH_S:
            target = next(iter(resolve_links([href], base, charset)), None)
            facts.refreshes_to, facts.refresh_s = target if target != url else None, int(found[1])
        elif href:
            hrefs.append(href)
    hrefs += [*header_links, *next_urls(tree, text, base, charset)]
    facts.hrefs, facts.links = hrefs, resolve_links(hrefs, base, charset)
    if with_routes:
        routes = route_links(tree, hrefs, url, base, charset)
        facts.links = links_within_limits(facts.links + routes)
    if with_actions:
        signs = action_links_in(tree, base, charset, with_routes=with_routes)
        for shadow in shadows:
            signs |= action_links_in(shadow, base, charset)
        facts.action_links = [[link, signs[link]] for link in facts.links if link in signs]
        facts.links = [link for link in facts.links if link not in signs]
    return facts


def _canonical_url(href: str, base: str, url: str) -> str | None:
    canonical = normalize(href, base)
    if canonical is None or "#" not in url:
        return canonical
    # All views share the document's head, so a link without a route says nothing about this one.
    return canonical + route if (route := route_in(href)) else None


def _inside(node: LexborNode, tag: str) -> bool:
    parent = node.parent
    for _ in range(_MOST_ANCESTORS):
        if parent is None or parent.tag == tag:
            return parent is not None
        parent = parent.parent
    return False


def _one_line(text: str) -> str | None:
    return " ".join(text.split())[:_LONGEST_TEXT] or None
