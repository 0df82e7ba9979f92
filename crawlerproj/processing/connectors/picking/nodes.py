"""Numbers the nodes that connectors see, so that a click in a browser can name one."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from lxml import etree

from crawlerproj.core.extract.visible_text import HIDDEN_TAGS, INLINE
from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.connectors import expressions

Element = Any
MOST_ANCESTORS = 25
_MOST_PARTS = 2000
_NAME = re.compile(r"(\d{1,7})(?:\.(\d{1,7}))?", re.ASCII)


@dataclass(frozen=True)
class Node:
    """An element or, with `piece`, one of the texts directly in it."""

    element: Element
    piece: int | None = None

    @cached_property
    def text(self) -> str:
        if self.piece is None:
            return text_of(self.element)
        return " ".join(pieces_of(self.element)[self.piece].split())

    @cached_property
    def spaced_text(self) -> str:
        """The text with a space at every tag, as opening hours are read."""
        return self.text if self.piece is not None else text_of(self.element, inline=())


class NumberedPage:
    """An element is named by its place in the document, as `12`, and a piece in it as `12.0`."""

    def __init__(self, url: str, root: Element, version: str = "") -> None:
        self.url, self.root, self.version = url, root, version
        # lxml gives the same object for an element only while one is kept.
        self._elements = list(root.iter(etree.Element))
        self._numbers = {element: number for number, element in enumerate(self._elements)}

    def number_of(self, element: Element) -> int:
        return self._numbers[element]

    def name_of(self, node: Node) -> str:
        return f"{self._numbers[node.element]}{'' if node.piece is None else f'.{node.piece}'}"

    def node_named(self, name: str) -> Node:
        found = _NAME.fullmatch(name)
        if found and int(found[1]) < len(self._elements):
            element = self._elements[int(found[1])]
            if not found[2] or int(found[2]) <= len(element):
                return Node(element, int(found[2]) if found[2] else None)
        raise BadInput(f"{self.url} has no node {name!r:.40}")


def pieces_of(element: Element) -> list[str]:
    """Return the text before the element's first child, and the text after each child."""
    return [element.text or "", *(child.tail or "" for child in element)]


def text_of(element: Element, inline: Container[str] = INLINE) -> str:
    """Return the element's words on one line. A very long text is cut off."""
    parts = []
    walk = etree.iterwalk(element, events=("start", "end", "comment", "pi"))
    for event, each in islice(walk, _MOST_PARTS):
        gap = "" if each.tag in inline or event in ("comment", "pi") else " "
        if event != "start":
            parts += [gap, (each.tail or "") if each is not element else ""]
        elif each.tag in HIDDEN_TAGS and each is not element:
            walk.skip_subtree()
        else:
            parts += [gap, each.text or ""]
    return " ".join("".join(parts).split())


def ancestors_of(element: Element, scope: Element = None) -> Iterator[Element]:
    """Yield the nearest ancestors, up to `scope` and with it."""
    for _ in range(MOST_ANCESTORS):
        if element is scope or (element := element.getparent()) is None:
            return
        yield element


def is_within(element: Element, scope: Element) -> bool:
    return element is scope or scope in element.iterancestors()


def elements_matching(select: str, scope: Element) -> list[Element]:
    return [each for each in _selected(select, scope) if isinstance(getattr(each, "tag", 0), str)]


def _selected(select: str, scope: Element) -> list[Any]:
    expressions.seconds_left()
    found = expressions.selector(select)(scope)
    return found if isinstance(found, list) else []


def nodes_matching(select: str, scope: Element) -> Iterator[Node]:
    """Yield the nodes whose text or attribute a selector gives, and skip the blank ones."""
    matches = _selected(select, scope)
    owners = None
    for match in matches:
        expressions.seconds_left()
        if etree.iselement(match):
            node = Node(match)
            if isinstance(match.tag, str) and node.text:
                yield node
        elif isinstance(match, str) and match.strip():
            owners = owners or _owners(select, scope)
            if owners.get(match):
                yield owners[match].pop(0)


def _owners(select: str, scope: Element) -> dict[str, list[Node]]:
    """Map each selected string to its nodes, since compiled selectors give bare strings."""
    owners: dict[str, list[Node]] = {}
    path = expressions.as_xpath(select)
    reads_text = not re.search(r"@[\w:.-]+\s*$", path)
    attributes = re.findall(r"@([\w:.-]+)\s*(?:\||$)", path)
    for element in elements_matching(f"({path})/..", scope):
        for name in attributes:
            owners.setdefault(element.get(name), []).append(Node(element))
        for piece, text in enumerate(pieces_of(element) if reads_text else ()):
            owners.setdefault(text, []).append(Node(element, piece if len(element) else None))
    return owners
