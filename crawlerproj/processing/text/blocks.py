"""Splits a page into blocks. A block is a run of text within one block-level element."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.visible_text import BLOCKS, PREFORMATTED
from crawlerproj.processing.text.element_names import LONGEST_NAMES

Integers = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# A control is a block of its own, so that it can be dropped from the text beside it.
_BLOCK_TAGS = BLOCKS | PREFORMATTED | {"button", "select", "noscript", "textarea"}
LINK, ANCHOR, BOLD, CODE, _PREFORMATTED = 1, 2, 4, 8, 16
_STYLES = {"b": BOLD, "strong": BOLD, "code": CODE} | dict.fromkeys(PREFORMATTED, _PREFORMATTED)
_FARTHEST_CLIMB = 12


@dataclass(slots=True)
class Blocks:
    """A page's blocks, and the elements that hold text. Both are numbered in document order."""

    # These have an entry for each element. The first is the body, which is its own parent.
    nodes: list[LexborNode] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # Its class, role, itemprop and id.
    classes: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # Its first block.
    ends: list[int] = field(default_factory=list)  # The block after its last.
    holders: list[int] = field(default_factory=list)  # The nearest block-level element, or itself.
    styles: list[int] = field(default_factory=list)
    numbers: dict[int, int] = field(default_factory=dict)  # Maps `mem_id` to the element's number.
    # These have an entry for each text node.
    pieces: list[str] = field(default_factory=list)
    piece_nodes: list[LexborNode] = field(default_factory=list)
    piece_parents: list[int] = field(default_factory=list)
    # These have an entry for each block.
    first_pieces: list[int] = field(default_factory=list)
    elements: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.elements)

    def around(self, nodes: Iterable[LexborNode]) -> list[int]:
        """Return for each node the nearest element that holds both it and some text."""
        found, numbers = [], self.numbers
        for start in nodes:
            node: LexborNode | None = start
            number = None
            for _ in range(_FARTHEST_CLIMB):
                if node is None or (number := numbers.get(node.mem_id)) is not None:
                    break
                node = node.parent
            found.append(number or 0)
        return found

    def inside(self, elements: Iterable[int]) -> Flags:
        """Return for each block whether one of the elements holds some of its text."""
        steps = np.zeros(len(self) + 1, np.intp)
        for element in elements:
            steps[self.starts[element]] += 1
            steps[self.ends[element]] -= 1
        return steps.cumsum()[:-1] > 0


def blocks_of(body: LexborNode, unread: set[int], most_pieces: int) -> Blocks | None:
    """Return the blocks in `body`, or None if it has more than `most_pieces` text nodes.

    The text nodes whose `mem_id` is in `unread` are left out.
    """
    page = Blocks([body], ["body"], [""], [""], [0], [0], [0], [0], [0], [0], {body.mem_id: 0})
    numbers, holders, pieces, elements = page.numbers, page.holders, page.pieces, page.elements
    holder = -1
    for node in body.traverse(include_text=True, skip_empty=True):
        if not (text := node.text_content) or text.isspace() or node.mem_id in unread:
            continue
        if len(pieces) == most_pieces:
            return None
        parent = node.parent
        assert parent is not None
        known = len(holders)
        if (number := numbers.get(parent.mem_id)) is None:
            number = _add_with_ancestors(page, parent)
        if holders[number] != holder:
            holder = holders[number]
            elements.append(holder)
            page.first_pieces.append(len(pieces))
        if known < len(holders):
            page.starts += [len(elements) - 1] * (len(holders) - known)
        pieces.append(text)
        page.piece_nodes.append(node)
        page.piece_parents.append(number)
    _finish(page)
    return page


def _add_with_ancestors(page: Blocks, node: LexborNode) -> int:
    numbers, new = page.numbers, [node]
    while (above := new[-1].parent) is not None and above.mem_id not in numbers:
        new.append(above)
    parent = numbers[above.mem_id] if above is not None else 0
    for node in reversed(new):
        number = numbers[node.mem_id] = len(page.nodes)
        tag, attributes = node.tag or "", node.attributes
        names = classes = ""
        style = page.styles[parent] | _STYLES.get(tag, 0)
        if attributes:
            names = classes = (attributes.get("class") or "")[:LONGEST_NAMES]
            if len(attributes) > bool(classes):
                names = _names(attributes, classes)
                if tag == "a" and (href := attributes.get("href")) is not None:
                    style |= LINK | ANCHOR if href[:1] == "#" else LINK
        is_block = tag in _BLOCK_TAGS and not page.styles[parent] & _PREFORMATTED
        page.nodes.append(node)
        page.tags.append(tag)
        page.names.append(names)
        page.classes.append(classes)
        page.parents.append(parent)
        page.depths.append(page.depths[parent] + 1)
        page.holders.append(number if is_block else page.holders[parent])
        page.styles.append(style)
        parent = number
    return parent


def _names(attributes: dict[str, str | None], names: str) -> str:
    for name in ("role", "itemprop", "id"):
        if name in attributes:
            names = f"{names} {(attributes[name] or '')[:LONGEST_NAMES]}"
    if (
        "hidden" in attributes
        or attributes.get("aria-hidden") == "true"
        or ("style" in attributes and "display:none" in (attributes["style"] or "").replace(" ", ""))
    ):
        return f"{names} hidden"
    return names


def _finish(page: Blocks) -> None:
    ends = page.ends = [0] * len(page.nodes)
    bounds = [*page.first_pieces, len(page.pieces)]
    for block in range(len(page)):
        first, last = bounds[block], bounds[block + 1]
        page.texts.append(" ".join(" ".join(page.pieces[first:last]).split()))
        for parent in page.piece_parents[first:last]:
            ends[parent] = block + 1
    for element in range(len(ends) - 1, 0, -1):
        if ends[element] > ends[parent := page.parents[element]]:
            ends[parent] = ends[element]
