"""Reads the JSON-LD scripts of a page."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.queued_json_ld import queued_json_ld
from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors.collector import EntityCollector
from crawlerproj.processing.connectors.json_repair import DEEPEST, values_in
from crawlerproj.processing.connectors.markup import plain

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
                        yield _decoded(node, collector, 0)
        except ValueError as error:
            collector.report(f"JSON-LD script {number} is unreadable: {error}")


def _uses_schema_org(node: dict[str, JSON]) -> bool:
    context = node.get("@context")
    return not context or bool(_SCHEMA_ORG.search(f"{context} {node.get('@type')}"))


def _decoded(value: JSON, collector: EntityCollector, depth: int) -> JSON:
    """Return the value with plain text in place of HTML."""
    collector.spend(2)
    if depth > DEEPEST:
        raise ValueError("it is nested too deeply")
    if isinstance(value, list):
        return [_decoded(each, collector, depth + 1) for each in value]
    if isinstance(value, dict):
        is_code = value.get("@type") == "SoftwareSourceCode"
        return {
            name: each
            if is_code and name == "text" and isinstance(each, str)
            else _decoded(each, collector, depth + 1)
            for name, each in value.items()
        }
    return plain(value, collector) if isinstance(value, str) else value
