"""Finds the URLs that "load more" controls and endless lists name in their attributes."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.links import resolve_links
from crawlerproj.core.policy.action_links import action_in_url
from crawlerproj.core.policy.load_more import loads_more, writes
from crawlerproj.core.policy.logins import is_logout
from crawlerproj.core.policy.urls import origin_of

# The name of each of these attributes says that its URL is the rest of a list.
_NEXT = (
    "data-next",
    "data-next-href",
    "data-next-link",
    "data-next-page",
    "data-next-page-url",
    "data-next-url",
    "data-load-more",
    "data-load-more-url",
    "data-more-url",
)
_HTMX = ("hx-get", "data-hx-get")
_ANY_URL = ("data-url", "data-href", *_HTMX)
# Searching the bytes costs much less than a selector for each name.
_DATA_NAME = re.compile(rb"data-(?:next|load-more|more-url|url|href|hx-get)[\w-]*+")
_REFERENCE = re.compile(r"(?:https?://|\.{0,2}/|\?|[\w.-]+[?/])[^\s{}<>]*")
_MOST_ELEMENTS = 2000


def next_urls(tree: LexborHTMLParser, utf8: bytes, base: str, charset: str) -> list[str]:
    """Return those that lie on the page's own origin and show no sign of an action."""
    written = set(_DATA_NAME.findall(utf8))
    if b"hx-get" in utf8:
        written.add(b"hx-get")
    if not (names := [name for name in (*_NEXT, *_ANY_URL) if name.encode() in written]):
        return []
    # The control follows its list, whose items may have such attributes too.
    nodes = tree.css(", ".join(f"[{name}]" for name in names))[-_MOST_ELEMENTS:]
    references = [value for node in nodes for value in _named_by(node)]
    return [
        url
        for url in resolve_links(filter(_REFERENCE.fullmatch, references), base, charset)
        if origin_of(url) == origin_of(base) and not (action_in_url(url) or is_logout(url))
    ]


def _named_by(node: LexborNode) -> list[str]:
    attributes = node.attributes
    if writes(attributes) or node.tag in ("form", "input"):
        return []
    trigger = attributes.get("hx-trigger") or attributes.get("data-hx-trigger") or ""
    names: tuple[str, ...] = _NEXT
    if "revealed" in trigger or "intersect" in trigger:
        names += _HTMX
    elif loads_more(node.text() if node.tag in ("a", "button") else node.text(False), attributes):
        names += _ANY_URL
    return [value.strip() for name in names if (value := attributes.get(name))]
