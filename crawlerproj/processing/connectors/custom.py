"""Applies a customer's connector to a page."""

from collections import Counter
from typing import Any

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.model.connector import Connector, FieldRule
from crawlerproj.core.model.entity import JSON, Entity, entity_id
from crawlerproj.core.policy.urls import normalize
from crawlerproj.processing.connectors import expressions, row_filters
from crawlerproj.processing.connectors.collector import EntityCollector, LimitReached
from crawlerproj.processing.connectors.fields import read_row, selected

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
    items = selected(connector.each, root) if connector.each else [root]
    if not all(map(etree.iselement, items)):
        collector.report(f"{connector.label}: each must select elements, not text")
        return
    same_name_count: Counter[str] = Counter()
    known: dict[str, dict[str, JSON]] = {}
    clashes: list[tuple[str, str]] = []
    order = connector.fields_in_order()
    for item in items:
        row = read_row(connector, order, item, collector.url, base)
        passes = not row.matched or row_filters.passes(connector.where, row)
        # A row that is not wanted needs no mending, unless a faulty value is why it is not.
        for name, problem in row.problems:
            if passes or any(condition.field == name for condition in connector.where):
                collector.report(f"{connector.label}: {name}: {problem}")
        collector.filtered_out += not passes
        if not row.matched:
            continue
        fields = {name: row.fields[name] for name in connector.fields if name in row.fields}
        if connector.id is None and connector.each is None:
            key = [collector.url]
        elif connector.id is None:
            first = str(fields.get(next(iter(connector.fields)), ""))
            key = [collector.url, first, str(same_name_count[first])]
            same_name_count[first] += 1
        elif connector.id in fields:
            key = [_key(fields[connector.id], connector.fields[connector.id])]
        else:
            if passes:
                collector.report(
                    f"{connector.label}: an item has no {connector.id}, which is its id"
                )
            continue
        own_id, references = entity_id(connector.type, *key), _references(connector, fields)
        if not passes:
            collector.filtered_ids.add(own_id)
            continue
        stated = {name: value for name, value in fields.items() if name not in row.defaulted}
        earlier = known[own_id] = stated | known.get(own_id, {})
        if differing := [n for n in stated if n != connector.id and stated[n] != earlier[n]]:
            clashes.append((key[0], differing[0]))
        collector.defaulted.setdefault(own_id, row.defaulted).intersection_update(row.defaulted)
        collector.add(
            Entity(own_id, connector.type, collector.url, fields, references, connector.label)
        )
    if clashes:
        shared, name = clashes[0]
        lost = "1 item is" if len(clashes) == 1 else f"{len(clashes):,} items are"
        collector.report(
            f"{connector.label}: {lost} lost, since items with the same {connector.id}, such as "
            f"{shared[:60]!r}, differ in {name}: choose another id, which no two items share"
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
