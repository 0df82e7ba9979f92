"""Parses any HTML at a bounded cost."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from crawlerproj.extract.flattening import flattened
from crawlerproj.extract.parse_cost import is_affordable


def parse(utf8: bytes) -> LexborHTMLParser:
    """The page's tree or, if that would cost too much, a flat one with its text and links."""
    # With events, each <option> makes Lexbor visit all the others.
    options = LexborDocumentOptions.WO_EVENTS
    return LexborHTMLParser(utf8 if is_affordable(utf8) else flattened(utf8), options=options)
