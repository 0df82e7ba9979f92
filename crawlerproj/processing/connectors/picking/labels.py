"""Finds what labels a value: a term or heading before it, words such as "Phone:", or an icon."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lxml import etree

from crawlerproj.processing.connectors.picking.names import classes_of, tag_of
from crawlerproj.processing.connectors.picking.nodes import Element, Node, pieces_of, text_of

ICON_TAGS = ("i", "span", "svg", "img")
_LONGEST = 40
_TERMS = {"dt", "th", "label", "legend", "caption", "summary"}
_HEADINGS = {"h2", "h3", "h4", "h5", "h6", "b", "strong", "button"}
_LEADING = re.compile(r"([^\W\d][^\d:\uff1a]{1,29}[:\uff1a])(?!//)\s*\S")


class Label(NamedTuple):
    words: str
    path: str  # This XPath leads from a page or an item to the labelled node.
    cost: float
    is_icon: bool = False  # Its words are then a class.

    @property
    def is_certain(self) -> bool:
        return self.cost < 3


def literal(text: str) -> str:
    """Return an XPath string that equals normalize-space() of the text."""
    text = re.sub(r"[ \t\r\n]+", " ", text).strip(" ")
    if "'" not in text:
        return f"'{text}'"
    return "concat('" + text.replace("'", "', \"'\", '") + "')"


def leading_label(text: str) -> str | None:
    """Return the "Phone:" of "Phone: 0113 496 0000"."""
    found = _LEADING.match(text)
    return found[1] if found and len(found[1].split()) <= 3 else None


def labels_of(node: Node) -> Iterator[Label]:
    element, tag = node.element, tag_of(node.element)
    if (words := leading_label(node.text)) and words.isprintable():
        step = tag if node.piece is None else "text()"
        # Without the second test, an element that wraps several labelled ones would match too.
        test = f"starts-with(normalize-space(), {literal(words)})"
        yield Label(words, f".//{step}[{test}][not({step}[{test}])]", 2.7)
    if node.piece is not None:
        before = element[node.piece - 1] if node.piece else None
        yield from _before(before, "text()[normalize-space()]")
        return
    if element.getparent() is not None:
        previous = element.getprevious()
        text = (element.getparent().text if previous is None else previous.tail) or ""
        if text.strip():
            yield from _label(text, "text()", f".//{{}}/following-sibling::{tag}[1]")
        else:
            yield from _before(previous, tag)
    if len(element) and not (element.text or "").strip():
        for label in _of_element(element[0], f".//{tag}[{{}}]"):
            if label.words != node.text:
                yield label._replace(cost=label.cost + 0.3)


def _before(previous: Element | None, step: str) -> Iterator[Label]:
    """Yield the label at `previous`, or before it if that is only a line break or an icon."""
    if previous is None:
        return
    template = f".//{{}}/following-sibling::{step}[1]"
    for sibling in (previous, *islice(previous.itersiblings(preceding=True), 2)):
        if sibling is not previous and (text := sibling.tail or "").strip():
            yield from _label(text, "text()", template)
            return
        yield from _of_element(sibling, template)
        if isinstance(sibling.tag, str) and text_of(sibling):
            return
    if sibling.getprevious() is None:
        yield from _label(pieces_of(sibling.getparent())[0], "text()", template)


def _of_element(element: Element, template: str) -> Iterator[Label]:
    if not isinstance(element.tag, str):
        return
    if text_of(element):
        text = etree.tostring(element, method="text", encoding="unicode", with_tail=False)
        yield from _label(text, tag_of(element), template)
    elif element.tag in ICON_TAGS and (classes := classes_of(element)):
        name = max(classes, key=lambda name: (name.count("-") > 0, classes.index(name)))
        yield Label(name, template.format(f"*[contains(@class, '{name}')]"), 3.4, True)


def _label(text: str, step: str, template: str) -> Iterator[Label]:
    words = " ".join(text.split())
    if len(words) <= _LONGEST and re.search(r"[^\W\d]", words) and words.isprintable():
        is_term = step in _TERMS or words.endswith((":", "\uff1a"))
        cost = 2.4 if is_term else 3.6 if step in _HEADINGS or step == "td" else 5.5
        test = f"{step}[normalize-space()={literal(text)}]"
        yield Label(words, template.format(test), cost + 4 * bool(re.search(r"\d", words)))


def column_label(cell: Element) -> Label | None:
    """Return the heading of a cell's column, with a path that leads to the cell from its row."""
    if cell.tag not in ("td", "th"):
        return None
    headings = "ancestor::table[1]/*[tr][1]/tr[1]/th"
    place = len(cell.xpath("preceding-sibling::*")) + 1
    for heading in cell.xpath(f"{headings}[count(preceding-sibling::*) = {place - 1}]"):
        if heading.getparent() is not cell.getparent():
            for label in _of_element(heading, headings.removesuffix("th") + "{}"):
                if not label.is_certain:
                    return None
                path = f"./*[{label.path}][count({label.path}/preceding-sibling::*) + 1]"
                return Label(label.words, path, label.cost)
    return None
