"""Parses any HTML at a bounded cost."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from crawlerproj.core.extract.parse_cost import is_safe_to_parse
from crawlerproj.core.policy.urls import resolve

NEVER_SHOWN = ["script", "style", "template"]


def parse(utf8: bytes, *, safe_to_parse: bool | None = None) -> LexborHTMLParser:
    """Return the page's tree or, if that would cost too much, a flat tree of its text and links.

    Pass `safe_to_parse` if the cost of this page has been estimated before.
    """
    if safe_to_parse is None:
        safe_to_parse = is_safe_to_parse(utf8)
    if not safe_to_parse:
        from crawlerproj.core.extract.flattening import flattened

        utf8 = flattened(utf8)
    # With events, each <option> makes Lexbor visit all the others.
    return LexborHTMLParser(utf8, options=LexborDocumentOptions.WO_EVENTS)


def copy_of(tree: LexborHTMLParser) -> LexborHTMLParser:
    """Return a copy of `tree`. The doctype is dropped from both."""
    # Lexbor cannot clone some doctypes, such as <!DOCTYPE html SYSTEM "about:legacy-compat">.
    node = tree.root
    while node is not None and node.tag != "-doctype":
        node = node.prev
    if node is not None:
        node.decompose()
    return tree.clone()


def base_of(tree: LexborHTMLParser, url: str) -> str:
    """Return the URL against which the page's relative links are resolved."""
    base = tree.css_first("base[href]")
    return (base and resolve(base.attrs.get("href") or "", url)) or url
