"""Applies a customer's connector to a page."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.visible_text import HIDDEN_TAGS, INLINE
from crawlerproj.core.model.connector import Connector, FieldRule
from crawlerproj.core.model.entity import JSON, Entity, entity_id
from crawlerproj.core.policy.urls import normalize
from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.collector import MOST_BYTES, EntityCollector, LimitReached
from crawlerproj.processing.connectors.dates import iso_date
from crawlerproj.processing.connectors.values import absolute_url, number

_MOST_NODES = 100_000


def document_of(tree: LexborHTMLParser) -> Any:
    """Convert Lexbor's tree to lxml's, so that selectors see what a browser sees."""
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True)
    root = etree.fromstring((tree.html or "<html>").encode(errors="replace"), parser)
    # One step of an XPath cannot be stopped, and some take quadratic time.
    if max(root.xpath("count(//node())"), root.xpath("count(//@*)")) > _MOST_NODES:
        raise LimitReached(f"not applied to a page of more than {_MOST_NODES:,} nodes")
    return root


def add_entities(
    connector: Connector, root: Any, base: str, seconds: float, collector: EntityCollector
) -> None:
    expressions.allow(seconds)
    items = _selected(connector.each, root) if connector.each else [root]
    if not all(map(etree.iselement, items)):
        collector.report(f"{connector.label}: each must select elements, not text")
        return
    same_name_count: Counter[str] = Counter()
    for item in items:
        if not (fields := _fields(connector, item, base, collector)):
            continue
        if connector.id is None and connector.each is None:
            key = [collector.url]
        elif connector.id is None:
            first = str(fields.get(next(iter(connector.fields)), ""))
            key = [collector.url, first, str(same_name_count[first])]
            same_name_count[first] += 1
        elif connector.id in fields:
            key = [_key(fields[connector.id], connector.fields[connector.id])]
        else:
            collector.report(f"{connector.label}: an item has no {connector.id}, which is its id")
            continue
        own_id, references = entity_id(connector.type, *key), _references(connector, fields)
        collector.add(
            Entity(own_id, connector.type, collector.url, fields, references, connector.label)
        )


def _key(value: JSON, rule: FieldRule) -> str:
    """Return an entity's key. A URL is normalized, so that a link matches its page's entity."""
    text = str(value).strip()
    return (normalize(text) or text) if rule.kind == "url" and "#" not in text else text


def _references(connector: Connector, fields: dict[str, JSON]) -> dict[str, list[str]]:
    references = {}
    for name, value in fields.items():
        if (rule := connector.fields[name]).refers_to:
            keys = (_key(each, rule) for each in (value if isinstance(value, list) else [value]))
            references[name] = [entity_id(rule.refers_to, key) for key in dict.fromkeys(keys)]
    return references


def _fields(
    connector: Connector, item: Any, base: str, collector: EntityCollector
) -> dict[str, JSON]:
    fields: dict[str, JSON] = {}
    size = 0
    for name, rule in connector.fields.items():
        values: list[JSON] = []
        for text in _texts(rule, item):
            if (size := size + len(text) + 10) > 3 * MOST_BYTES:
                raise LimitReached(f"{name} selects more than can be kept")
            try:
                values.append(_converted(text, rule, base))
            except ValueError as cause:
                collector.report(f"{connector.label}: {name}: {text[:60]!r} {cause}")
            if not rule.all:
                break
        if values:
            fields[name] = values if rule.all else values[0]
    return fields


def _selected(written: str, item: Any) -> list[Any]:
    expressions.seconds_left()
    result = expressions.selector(written)(item)
    return result if isinstance(result, list) else [result]


def _texts(rule: FieldRule, item: Any) -> Iterator[str]:
    """Yield the texts that the rule selects, leaving out blank ones."""
    for match in _selected(rule.select, item):
        expressions.seconds_left()
        text = _text(match, rule)
        if rule.trim:
            text = text.strip() if rule.kind == "html" else " ".join(text.split())
        for part in expressions.matches_in(text, rule.regex, rule.all) if rule.regex else [text]:
            if part.strip():
                yield part.strip() if rule.trim else part


def _text(match: Any, rule: FieldRule) -> str:
    if isinstance(match, bool):
        return str(match).lower()
    if isinstance(match, float):
        return str(match).removesuffix(".0")
    if not etree.iselement(match):
        return str(match)
    if rule.kind == "html":
        return str(etree.tostring(match, method="html", encoding="unicode", with_tail=False))
    if rule.kind == "url" and (link := match.get("href") or match.get("src")):
        return str(link)
    parts, pending = [match.text or ""], list(reversed(match))
    while pending:
        if isinstance(node := pending.pop(), str):
            parts.append(node)
            continue
        pending.append(node.tail or "")
        if isinstance(node.tag, str) and node.tag not in HIDDEN_TAGS:
            gap = " " if rule.trim and node.tag not in INLINE else ""
            pending += (gap, *reversed(node), node.text or "", gap)
    return "".join(parts)


def _converted(text: str, rule: FieldRule, base: str) -> JSON:
    if rule.kind == "number":
        return number(text, rule.decimal)
    if rule.kind == "date":
        return iso_date(text, rule.format)
    return absolute_url(text, base) if rule.kind == "url" else text
