"""Reads the JSON-LD scripts of a page."""

import html
import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.queued_json_ld import queued_json_ld
from crawlerproj.core.extract.visible_text import text_from
from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors.collector import EntityCollector
from crawlerproj.processing.connectors.json_repair import DEEPEST, values_in

# The semicolon is required, because ?a=1&copy=2 holds no entity.
_ENTITY = re.compile(r"&#?\w{1,32};")
_MARKUP = re.compile(r"</[a-z]\w*+>|<(?:br|p|li)\s*+/?>", re.IGNORECASE)
_SCHEMA_ORG = re.compile(r"schema\.org", re.IGNORECASE)


def nodes_of(tree: LexborHTMLParser, utf8: bytes, collector: EntityCollector) -> Iterator[JSON]:
    sources = [script.text() for script in tree.css('script[type*="ld+json" i]')]
    if b"self.__next_" in utf8:
        # A rendered page has each script twice: in the queue, and in its place.
        present = set(sources)
        sources += [source for source in queued_json_ld(tree) if source not in present]
    for number, source in enumerate(sources, 1):
        try:
            for value in values_in(source, collector):
                for node in value if isinstance(value, list) else [value]:
                    if isinstance(node, dict) and _uses_schema_org(node):
                        yield _decoded(node, collector, False, 0)
        except ValueError as error:
            collector.report(f"JSON-LD script {number} is unreadable: {error}")


def _uses_schema_org(node: dict[str, JSON]) -> bool:
    context = node.get("@context")
    return not context or bool(_SCHEMA_ORG.search(f"{context} {node.get('@type')}"))


def _decoded(value: JSON, collector: EntityCollector, in_faq: bool, depth: int) -> JSON:
    """Return the value with HTML entities decoded, and with tags removed from FAQ texts."""
    collector.spend(2)
    if depth > DEEPEST:
        raise ValueError("it is nested too deeply")
    if isinstance(value, list):
        return [_decoded(each, collector, in_faq, depth + 1) for each in value]
    if isinstance(value, dict):
        in_faq = in_faq or any(name.endswith("Answer") for name in value)
        in_faq = in_faq or str(value.get("@type")).endswith("Answer")
        return {name: _decoded(each, collector, in_faq, depth + 1) for name, each in value.items()}
    if not isinstance(value, str):
        return value
    if not _MARKUP.search(value):
        value = _ENTITY.sub(_character, value)
    if in_faq and _MARKUP.search(value):
        collector.spend(100)
        body = parse(value.encode(errors="ignore")).body
        return text_from(body.first_child if body else None, collector.spend)[0]
    return value.strip()


def _character(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return character if len(character) <= 2 else entity[0]
