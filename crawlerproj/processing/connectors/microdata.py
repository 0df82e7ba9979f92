"""Reads microdata into the shape of JSON-LD."""

from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.visible_text import text_from
from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors.collector import EntityCollector, LimitReached
from crawlerproj.processing.connectors.markup import plain
from crawlerproj.processing.connectors.values import absolute_url

_DEEPEST = 20
_URL_ATTRIBUTES = dict.fromkeys(["a", "area", "link"], "href") | {
    **dict.fromkeys(["audio", "embed", "iframe", "img", "source", "track", "video"], "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"time": "datetime", "data": "value", "meter": "value", "input": "value"}
# By the standard a link gives its address, but for these properties authors mean its text.
_TEXT_PROPERTIES = frozenset(["name", "headline", "text", "description", "telephone", "email"])


def nodes_of(tree: LexborHTMLParser, base: str, collector: EntityCollector) -> Iterator[JSON]:
    reader = _Reader(tree, base, collector)
    # An item with a property name is at the top only if no other item has claimed it.
    for scope in sorted(tree.css("[itemtype]"), key=lambda node: "itemprop" in node.attrs):
        if scope.mem_id not in reader.read:
            yield reader.item(scope, ())


class _Reader:
    def __init__(self, tree: LexborHTMLParser, base: str, collector: EntityCollector) -> None:
        self.read: set[int] = set()
        self._tree, self._base, self._collector = tree, base, collector

    @cached_property
    def _by_id(self) -> dict[str | None, LexborNode]:
        return {node.id: node for node in reversed(self._tree.css("[id]"))}

    def item(self, scope: LexborNode, around: tuple[int, ...]) -> JSON:
        if len(around) > _DEEPEST:
            raise LimitReached("items are nested too deeply")
        self.read.add(scope.mem_id)
        around = (*around, scope.mem_id)
        properties: dict[str, list[JSON]] = {}
        named = reversed((scope.attrs.get("itemref") or "").split())
        pending = [self._by_id[name] for name in named if name in self._by_id]
        pending += reversed(list(scope.iter()))
        seen = set(around)
        while pending:
            node = pending.pop()
            self._collector.spend(3)
            if not node.is_element_node or node.mem_id in seen:
                continue
            seen.add(node.mem_id)
            attributes = node.attributes
            is_item = "itemscope" in attributes or "itemtype" in attributes
            names = (attributes.get("itemprop") or "").split()
            nested = self.item(node, around) if is_item and names else None
            for name in names:
                value = nested or self._value(node, name)
                # Pages repeat a value for their narrow and their wide layout.
                if nested or (value and value not in properties.get(name, [])[-5:]):
                    properties.setdefault(name, []).append(value)
            if not is_item:
                pending += reversed(list(node.iter()))
        return {
            **{name: each[0] if len(each) == 1 else each for name, each in properties.items()},
            "@type": scope.attrs.get("itemtype"),
            "@id": scope.attrs.get("itemid"),
        }

    def _value(self, node: LexborNode, name: str) -> str:
        attributes, tag = node.attributes, node.tag or ""
        self._collector.spend(3 + sum(len(value or "") for value in attributes.values()) // 50)
        if written := attributes.get("content") or attributes.get(_VALUE_ATTRIBUTES.get(tag, "")):
            return plain(written, self._collector)
        link = attributes.get(_URL_ATTRIBUTES.get(tag, ""))
        if link is None or (tag == "a" and name in _TEXT_PROPERTIES):
            return text_from(node.first_child, self._collector.spend)[0]
        try:
            return absolute_url(link, self._base)
        except ValueError:
            return ""
