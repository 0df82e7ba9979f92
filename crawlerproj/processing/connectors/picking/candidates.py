"""Lists selectors that may reach a node from a page's root, or from an item of a list."""

from collections.abc import Iterator
from itertools import islice

from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.picking.labels import column_label, labels_of
from crawlerproj.processing.connectors.picking.names import (
    POSITION_COST,
    Candidate,
    descriptions_of,
    tag_of,
)
from crawlerproj.processing.connectors.picking.nodes import (
    Element,
    Node,
    ancestors_of,
    is_within,
    pieces_of,
)

_LABELLED_ANCESTORS = 4
_NESTED = 10  # Only this many ancestors are tried as the context of a description.


def candidates_for(node: Node, scope: Element) -> Iterator[Candidate]:
    """Yield selectors that match the node. They may match other nodes as well."""
    if node.piece is None:
        yield from _for_element(node.element, scope)
        return
    for label in labels_of(node):
        yield Candidate(label.path, label.cost)
    filled = [place for place, text in enumerate(pieces_of(node.element)) if text.strip(" \t\r\n")]
    place = filled.index(node.piece) + 1
    for outer in _for_element(node.element, scope):
        if place == 1:
            yield outer._replace(select=reading(outer.select, None), cost=outer.cost + 0.5)
        lines = f"({expressions.as_xpath(outer.select)})/text()[normalize-space()]"
        yield Candidate(f"{lines}[{place}]", outer.cost + POSITION_COST, True)
        if place == len(filled):
            yield Candidate(f"{lines}[last()]", outer.cost + POSITION_COST + 0.1, True)


def reading(select: str, attribute: str | None) -> str:
    """Extend a selector of elements to one of an attribute, or of the texts directly in them."""
    if expressions.is_xpath(select):
        return f"{select}/@{attribute}" if attribute else f"{select}/text()"
    return f"{select}::attr({attribute})" if attribute else f"{select}::text"


def _for_element(element: Element, scope: Element) -> Iterator[Candidate]:
    if element is scope:
        yield Candidate(".", 0)
        return
    if not is_within(element, scope):
        yield from _outside(element, scope)
        return
    own = descriptions_of(element)
    yield from own
    for label in labels_of(Node(element)):
        yield Candidate(label.path, label.cost)
    chain = [element, *ancestors_of(element, scope)]
    for distance, outer in enumerate(chain):
        inner = chain[:distance][::-1]
        if outer is scope:
            yield from _by_children(Candidate(".", 5 if scope.tag == "html" else 1.5), inner)
        elif outer.getparent() is scope and (column := column_label(outer)):
            yield from _below(Candidate(column.path, column.cost), inner)
        if not distance:
            continue
        if outer is not scope and distance <= _LABELLED_ANCESTORS:
            for label in labels_of(Node(outer)):
                yield from _below(Candidate(label.path, label.cost + 0.2 * distance), inner)
        for context in descriptions_of(outer)[:4] if outer is not scope else ():
            for each in own[:5] if distance <= _NESTED else own[:1]:
                cost = (context.cost + each.cost) / 4 + max(context.cost, each.cost - 1.5) / 1.2
                cost += 0.05 * distance + 0.6
                yield Candidate(f"{context.select} {each.select}", cost)
                if distance == 1:
                    yield Candidate(f"{context.select} > {each.select}", cost + 0.2)
            yield from _by_children(context, inner)
    yield Candidate(element.getroottree().getpath(element), 20, True)


def _below(outer: Candidate, inner: list[Element]) -> Iterator[Candidate]:
    """Yield XPaths that go on from `outer` to the last of `inner`, its nested descendants."""
    if not inner:
        yield outer
        return
    for each in descriptions_of(inner[-1])[:2]:
        step = expressions.as_xpath(each.select).removeprefix("descendant-or-self::")
        yield outer._replace(select=f"{outer.select}//{step}", cost=outer.cost + each.cost / 5)
    yield from _by_children(outer, inner)


def _by_children(outer: Candidate, inner: list[Element]) -> Iterator[Candidate]:
    """Yield the path from child to child, with a position wherever the tag is not enough."""
    is_xpath = expressions.is_xpath(outer.select)
    steps, positions = [], 0
    for element in inner:
        step = tag_of(element)
        if step != "*" and len(alike := element.getparent().findall(step)) > 1:
            place, positions = alike.index(element) + 1, positions + 1
            step += f"[{place}]" if is_xpath else f":nth-of-type({place})"
        steps.append(step)
    cost = outer.cost + 1.2 + 0.3 * len(steps) + POSITION_COST * positions**0.5
    yield Candidate(("/" if is_xpath else " > ").join([outer.select, *steps]), cost, True)
    if positions:
        tags = [outer.select, *map(tag_of, inner)]
        yield Candidate(("/" if is_xpath else " > ").join(tags), cost - 0.1, True)


def _outside(element: Element, item: Element) -> Iterator[Candidate]:
    """Yield paths to a value after the item, such as a term's definition, or above all items."""
    chain = [element, *ancestors_of(element)]
    following = list(islice(item.itersiblings("*"), 20))
    for distance, outer in enumerate(chain):
        if outer in following:
            place = following.index(outer) + 1
            path = f"./following-sibling::*[{place}][self::{tag_of(outer)}]"
            yield from _below(Candidate(path, 3, True), chain[:distance][::-1])
    for each in descriptions_of(element)[:4]:
        step = expressions.as_xpath(each.select).removeprefix("descendant-or-self::")
        yield Candidate(f"./preceding::{step}[1]", each.cost + 2)
        yield Candidate(f"//{step}", each.cost + 2.5)
