"""A response's body as a tree, so that several components can share one parse."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.parse_cost import is_safe_to_parse


@dataclass(frozen=True, slots=True)
class ParsedPage:
    body: bytes
    utf8: bytes
    charset: str
    safe_to_parse: bool
    tree: LexborHTMLParser


def parse_page(body: bytes, content_type: str | None) -> ParsedPage:
    utf8, charset = as_utf8(body, content_type)
    safe = is_safe_to_parse(utf8)
    return ParsedPage(body, utf8, charset, safe, parse(utf8, safe_to_parse=safe))
