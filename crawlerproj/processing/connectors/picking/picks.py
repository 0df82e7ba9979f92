"""Turns clicks into a field's rule, or into the selector of a list's items."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any, TypeVar

from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.connectors.picking.field_inference import (
    Example,
    Scope,
    infer_field,
    look_of,
    union,
)
from crawlerproj.processing.connectors.picking.field_names import suggest_name
from crawlerproj.processing.connectors.picking.field_types import suggest_rule
from crawlerproj.processing.connectors.picking.item_inference import infer_each, item_levels
from crawlerproj.processing.connectors.picking.labels import leading_label
from crawlerproj.processing.connectors.picking.nodes import (
    Element,
    Node,
    NumberedPage,
    ancestors_of,
    elements_matching,
    text_of,
)
from crawlerproj.processing.connectors.picking.value_kinds import hours_in, kind_of

TEXT = "text"
_MOST_LEVELS = 8
_SAMPLED_ITEMS = 16
_IMAGE_SOURCES = ("data-src", "data-lazy-src", "src")
_VALUE_ATTRIBUTES = re.compile(r"href|src|alt|title|content|datetime|value|aria-label|data-[\w-]+")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Click:
    """A node that shows a value. Without a node, it says that the page has no such value."""

    page: NumberedPage
    node: Node | None


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Return at most this many items, at even distances."""
    count = min(most, len(items))
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]


def pick_items(
    clicks: Sequence[Click], sisters: Sequence[NumberedPage], level: int | None = None
) -> dict[str, Any]:
    """Return `each`, with its `level` among the `levels` of nesting that the clicks may mean."""
    first, *others = [click.node.element for click in clicks if click.node]
    levels, likeliest = item_levels(first)
    # Two clicks are in two items, so an item cannot hold both.
    apart = [
        items
        for items in levels
        if not any(other is not first and items[0] in other.iterancestors() for other in others)
    ]
    levels = apart or levels
    level = min(likeliest if level is None else level, len(levels) - 1)
    lists = [levels[level]]
    for other in others:
        known = {item for items in lists for item in items}
        if holder := [each for each in (other, *ancestors_of(other)) if each in known]:
            lists.append([holder[0], *known])
        else:
            theirs, place = item_levels(other, alone=True)
            lists.append(theirs[place])
    each = infer_each(lists, [page.root for page in sisters])
    return {"each": each, "level": level, "levels": len(levels)}


def pick_field(
    clicks: Sequence[Click],
    sisters: Sequence[NumberedPage],
    *,
    each: str | None = None,
    level: int | None = None,
    take: str | None = None,
    every: bool = False,
    extends: str | None = None,
) -> dict[str, Any]:
    """Return a field's suggested name and rule, and the other ways to read the first click.

    `level` counts how far the pick is widened, and `take` is `text` or an attribute. Where they
    are None, the likeliest is chosen. `extends` is a selector that is right where it matches.
    """
    page, clicked = clicks[0].page, clicks[0].node
    assert clicked
    scope = _scope_of(clicks[0], each)
    levels = _levels(clicked, scope)
    likeliest = _likeliest_level(levels)
    level = min(likeliest if level is None else level, len(levels) - 1)
    node, offers = levels[level], _offers(levels[level])
    if not offers:
        raise BadInput("that part of the page has no text, link or image")
    take = take if take in offers else _likeliest_take(node, offers)
    examples = [_example(scope, node, take)]
    for click in clicks[1:]:
        own = _scope_of(click, each)
        theirs = click.node and _counterpart(_levels(click.node, own), node, level - likeliest)
        examples.append(_example(own, theirs, take))

    samples = _samples([page, *sisters], each, scope)
    select = infer_field(examples, samples, every=every)
    if extends and not scope.matches(extends, 1):
        select = union([extends, select])
    found = [match for sample in samples for match in sample.matches(select, 1)]
    values = [_value(match, take) for match in (examples[0].node, *found) if match]
    rule = {"select": select} | suggest_rule(page, take, values)
    name = suggest_name(node, scope, samples, take, rule)
    if name == "address" and take == TEXT and node.piece is None and "as" not in rule:
        rule["lines"] = ", "
    return {
        "name": name,
        "rule": rule,
        "level": level,
        "levels": len(levels),
        "take": take,
        "offers": [{"take": key, "value": value[:200]} for key, value in offers.items()],
    }


def _scope_of(click: Click, each: str | None) -> Scope:
    """Return the item that holds the click, or else the one just before it, or else the next."""
    if each is None:
        return Scope(click.page.root)
    items = elements_matching(each, click.page.root)
    if not (items and click.node):
        raise BadInput("this page has none of the list's items")
    known, chain = set(items), [click.node.element, *click.node.element.iterancestors()]
    before = (e for outer in chain for e in islice(outer.itersiblings(preceding=True), 20))
    place = click.page.number_of(chain[0])
    after = (item for item in items if click.page.number_of(item) > place)
    nearest = (item for some in (chain, before, after) for item in some if item in known)
    return Scope(next(nearest, items[-1]))


def _samples(pages: Sequence[NumberedPage], each: str | None, own: Scope) -> list[Scope]:
    if each is None:
        return [Scope(page.root) for page in pages[1:]]
    items = [item for page in pages for item in elements_matching(each, page.root)]
    others = [item for item in items if item is not own.element]
    return [Scope(item) for item in spread(others, _SAMPLED_ITEMS)]


def _levels(clicked: Node, scope: Scope) -> list[Node]:
    """Return the clicked node, and each ancestor that shows more than the one before."""
    levels = [clicked]
    for element in (clicked.element, *ancestors_of(clicked.element, scope.element)):
        if len(levels) == _MOST_LEVELS or element.tag in ("html", "head"):
            break
        if text_of(element) != levels[-1].text:
            levels.append(Node(element))
    return levels


def _likeliest_level(levels: Sequence[Node]) -> int:
    """Choose the whole of opening hours, of a price or of an address for a click in a part."""
    clicked = levels[0]
    counts = list(takewhile(bool, (hours_in(node.spaced_text) for node in levels)))
    if counts:
        return counts.index(max(counts))
    prices = (n for n, node in enumerate(levels[:3]) if kind_of(node.text) == "price")
    if re.fullmatch(r"[\d.,]{1,9}", clicked.text) and (place := next(prices, 0)):
        return place
    if clicked.piece is None or len(levels) == 1 or kind_of(clicked.text) != "text":
        return 0
    lines = (" ".join(line.split()) for line in islice(clicked.element.itertext(), 50))
    has_other_values = clicked.element.xpath("h1 | h2 | h3 | h4 | p | div") or any(
        line.endswith(":") or leading_label(line) or kind_of(line) in ("phone", "email", "hours")
        for line in lines
    )
    return 0 if has_other_values else 1


def _counterpart(levels: Sequence[Node], first: Node, widened: int) -> Node:
    """Return the level of a later click that corresponds to the first pick."""
    likeliest = _likeliest_level(levels)
    alike = (
        node
        for node in levels
        if (node.piece is None) == (first.piece is None)
        and look_of(node.element)[:1] == look_of(first.element)[:1]
    )
    usual = levels[max(0, min(likeliest + widened, len(levels) - 1))]
    return next(alike, usual) if widened else usual


def _holder(node: Node, take: str) -> Element | None:
    """Return the element whose attribute is meant: the node, its link, or its only image."""
    element = node.element
    if element.get(take, "").strip():
        return element
    if take == "href" and (links := element.xpath("ancestor::a[@href]")):
        return links[-1]
    if node.piece is None and take in ("href", *_IMAGE_SOURCES):
        inner = element.xpath(f".//{'a' if take == 'href' else 'img'}[@{take}]")
        return inner[0] if len(inner) == 1 else None
    return None


def _offers(node: Node) -> dict[str, str]:
    names = filter(_VALUE_ATTRIBUTES.fullmatch, node.element.keys()[:20])
    offers = {TEXT: node.text}
    for name in ("href", *_IMAGE_SOURCES, *names):
        if (holder := _holder(node, name)) is not None:
            offers[name] = holder.get(name).strip()
    useless = ("data:", "javascript:", "#")
    return {k: v for k, v in offers.items() if v and (k == TEXT or not v.startswith(useless))}


def _likeliest_take(node: Node, offers: dict[str, str]) -> str:
    if offers.get("href", "").startswith(("tel:", "mailto:")) and len(node.text) < 40:
        return TEXT if kind_of(node.text) in ("phone", "email") else "href"
    order = ("datetime", "content", TEXT, *_IMAGE_SOURCES, *offers)
    return next(take for take in order if take in offers)


def _example(scope: Scope, node: Node | None, take: str) -> Example:
    if node is None or take == TEXT:
        return Example(scope, node)
    if (holder := _holder(node, take)) is None:
        raise BadInput(f"this field reads {take}, and what you picked has none")
    return Example(scope, Node(holder), take)


def _value(node: Node, take: str) -> str:
    if take != TEXT:
        return str(node.element.get(take, "")).strip()
    return node.spaced_text if kind_of(node.spaced_text) == "hours" else node.text
