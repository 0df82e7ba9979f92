"""Joins the schema.org items of a page into one graph, in which an @id leads to its item."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

import ada_url

from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors.collector import EntityCollector
from crawlerproj.processing.connectors.values import absolute_url

Value: TypeAlias = "str | int | float | bool | Item | list[Value]"

_PREFIX = re.compile(r"^(?:(?:https?:)?//)?(?:www\.)?schema\.org/#?|^(?:schema|sdo|s):", re.I)
_TYPE = re.compile(r"[A-Za-z0-9]{1,64}")
_BROAD_TYPES = ("LocalBusiness", "Organization", "Place", "WebPage", "CreativeWork", "Thing")
_LINKS = frozenset(["url", "image", "logo", "sameAs", "contentUrl", "thumbnailUrl"])
_ALIASES = {"type": "@type", "id": "@id"}


@dataclass(eq=False, slots=True)
class Item:
    address: str | None = None
    types: list[str] = field(default_factory=list)
    properties: dict[str, Value] = field(default_factory=dict)

    @property
    def type(self) -> str:
        """Return the item's most specific type, as far as that is clear without the vocabulary."""
        narrow = [name for name in self.types if name not in _BROAD_TYPES]
        return next(iter(narrow or [name for name in _BROAD_TYPES if name in self.types]), "")

    @property
    def is_question(self) -> bool:
        return "Question" in self.types or "acceptedAnswer" in self.properties

    def text(self, *names: str) -> str:
        """Return the first plain value among these properties. A nested item gives its name."""
        for name in names:
            for value in listed(self.properties.get(name))[:1]:
                if isinstance(value, Item):
                    value = value.properties.get("name") or value.properties.get(
                        "streetAddress", ""
                    )
                if value != "" and not isinstance(value, Item | list):
                    return str(value)
        return ""


def listed(value: "Value | None") -> list[Value]:
    return [] if value is None else value if isinstance(value, list) else [value]


class Graph:
    def __init__(self, base: str, collector: EntityCollector) -> None:
        self.base = base
        self.roots: list[Item] = []
        self.items: list[Item] = []
        self._collector = collector
        self._by_address: dict[str, Item] = {}

    def add(self, node: JSON) -> None:
        self.roots += [item for item in listed(self._value(node)) if isinstance(item, Item)]

    def _value(self, node: JSON) -> "Value | None":
        self._collector.spend(3)
        if isinstance(node, list):
            return [value for each in node for value in listed(self._value(each))] or None
        if not isinstance(node, dict):
            return None if node == "" else node
        for keyword in ("@value", "@list", "@set"):
            if keyword in node:
                return self._value(node[keyword])
        members = {
            _ALIASES.get(name) or _PREFIX.sub("", name.strip()): v for name, v in node.items()
        }
        item = self._item_at(members.get("@id"))
        item.types = list(dict.fromkeys(item.types + _types(members.get("@type"))))[:10]
        for name, written in members.items():
            if name == "@graph":
                self.add(written)
            elif not name.startswith("@") and (value := self._value(written)) is not None:
                item.properties.setdefault(name, self._link(value) if name in _LINKS else value)
        return item

    def _item_at(self, written: JSON) -> Item:
        address = str(written) if written and isinstance(written, str | int) else None
        if address and not address.startswith("_:"):
            with suppress(ValueError):
                address = ada_url.join_url(self.base, address)
        if address in self._by_address:
            return self._by_address[address]
        self.items.append(item := Item(address))
        if address:
            self._by_address[address] = item
        return item

    def _link(self, value: Value) -> Value:
        if isinstance(value, list):
            return [self._link(each) for each in value]
        if isinstance(value, str) and not value.startswith(("http://", "https://")):
            with suppress(ValueError):
                return absolute_url(value, self.base)
        return value


def _types(written: JSON) -> list[str]:
    """Return the schema.org type names, leaving out the types of other vocabularies."""
    spelled = written if isinstance(written, list) else [written]
    words = (w for each in spelled if isinstance(each, str) for w in each.replace(",", " ").split())
    names = (_PREFIX.sub("", word).rstrip("/") for word in words)
    return [name[0].upper() + name[1:] for name in names if _TYPE.fullmatch(name)]
