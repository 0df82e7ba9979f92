"""Splits a page into blocks. A block is a run of text within one block-level element."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.visible_text import BLOCKS, PREFORMATTED, Skipped
from crawlerproj.processing.text.element_names import LONGEST_NAMES

Integers = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NOT_PROSE = frozenset(
    {"svg", "title", "iframe", "noembed", "noframes", "datalist", "annotation", "audio", "video"}
)
LINK, ANCHOR, BOLD, CODE = 1, 2, 4, 8
_STYLES = {"b": BOLD, "strong": BOLD, "code": CODE}
# A control is a block of its own, so that it can be dropped from the text beside it.
_BLOCK_TAGS = BLOCKS | PREFORMATTED | {"button", "select", "noscript", "textarea"}
_ALWAYS_WHOLE = PREFORMATTED | {"select"}
# Menus hold about half of a page's elements, so reading each as one block saves much time.
_MENUS = frozenset({"nav", "footer"})
_SIGNS_OF_CONTENT = "h1, main, article"
_NO_TEXT = NOT_PROSE | {"img", "br", "input", "source", "meta", "link", "hr", "-comment"}
_DEEPEST = 120
_MOST_PIECES = 50_000
_FARTHEST_CLIMB = 12


class Elements(NamedTuple):
    """The elements that hold text, in document order. The first is the body, its own parent."""

    ids: tuple[int, ...]  # Each is a `mem_id`.
    tags: tuple[str, ...]
    classes: tuple[str, ...]
    names: tuple[str, ...]  # Each has an element's class, role, itemprop and id.
    parents: tuple[int, ...]
    depths: tuple[int, ...]
    first_pieces: tuple[int, ...]
    end_pieces: tuple[int, ...]  # Each is the piece after an element's last.


class Pieces(NamedTuple):
    """The text nodes, and the elements that are read whole, in document order."""

    ids: tuple[int, ...]
    texts: tuple[str, ...]
    holders: tuple[int, ...]  # Each is the nearest block-level element.
    styles: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Blocks:
    elements: Elements
    pieces: Pieces
    unread: Skipped  # These elements hold nothing that a visitor reads as text.
    # These have an entry for each block.
    texts: list[str]
    first_pieces: Integers
    holders: Integers
    # These have an entry for each element.
    parents: Integers
    starts: Integers  # Its first block.
    ends: Integers  # The block after its last.
    numbers: dict[int, int]  # Maps its `mem_id` to its number.

    def __len__(self) -> int:
        return len(self.texts)

    def around(self, nodes: Iterable[LexborNode]) -> Integers:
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
        return np.array(found, np.intp)

    def inside(self, elements: Integers) -> Flags:
        """Return for each block whether one of the elements holds some of its text."""
        steps = np.bincount(self.starts[elements], minlength=len(self) + 1)
        steps -= np.bincount(self.ends[elements], minlength=len(self) + 1)
        return steps.cumsum()[:-1] > 0

    def filled_by(self, elements: list[int]) -> Flags:
        """Return for each block whether the elements hold all of its text."""
        held = np.zeros(len(self.pieces.ids), bool)
        for element in elements:
            held[self.elements.first_pieces[element] : self.elements.end_pieces[element]] = True
        return np.logical_and.reduceat(held, self.first_pieces)

    def in_elements(self, values: Floats | Flags) -> Floats:
        """Return for each element the sum of its blocks' values."""
        sums: Floats = np.append(0.0, values.cumsum())
        return sums[self.ends] - sums[self.starts]

    def all_but(self, kept: Flags) -> Skipped:
        """Return the nodes to skip, so that only the kept blocks are read."""
        # An element goes with its pictures, but a figure does not go with its caption.
        stays = (self.in_elements(kept) > 0) | [tag == "figure" for tag in self.elements.tags]
        gone = np.flatnonzero(~stays & stays[self.parents])
        counts = np.diff(self.first_pieces, append=len(self.pieces.ids))
        loose = np.flatnonzero(np.repeat(~kept & stays[self.holders], counts))
        return {
            *self.unread,
            *(self.elements.ids[number] for number in gone.tolist()),
            *(self.pieces.ids[number] for number in loose.tolist()),
        }


def blocks_of(body: LexborNode) -> Blocks | None:
    """Return the blocks in `body`, or None if it has no text, or too much to judge."""
    walk = _Walk()
    walk.visit(body, "body", 0, 0, 0, 0)
    if not 0 < len(walk.pieces) <= _MOST_PIECES:
        return None
    elements = Elements(*zip(*walk.elements, strict=True))
    pieces = Pieces(*zip(*walk.pieces, strict=True))
    holders = np.array(pieces.holders)
    opens_block = np.diff(holders, prepend=-1) != 0
    firsts, block_of = np.flatnonzero(opens_block), opens_block.cumsum() - 1
    bounds = firsts.tolist()
    texts = [
        " ".join(pieces.texts[first:end])
        for first, end in zip(bounds, [*bounds[1:], None], strict=True)
    ]
    return Blocks(
        elements,
        pieces,
        walk.unread,
        texts,
        firsts,
        holders[firsts],
        np.array(elements.parents),
        block_of[np.array(elements.first_pieces)],
        block_of[np.array(elements.end_pieces) - 1] + 1,
        dict(zip(elements.ids, range(len(elements.ids)), strict=True)),
    )


_Element = tuple[int, str, str, str, int, int, int, int]
_UNFINISHED: _Element = (0, "", "", "", 0, 0, 0, 0)


class _Walk:
    def __init__(self) -> None:
        self.elements: list[_Element] = []
        self.pieces: list[tuple[int, str, int, int]] = []
        self.unread: Skipped = set()

    def visit(
        self, node: LexborNode, tag: str, parent: int, holder: int, style: int, depth: int
    ) -> None:
        elements, pieces = self.elements, self.pieces
        number, first, attributes = len(elements), len(pieces), node.attributes
        if first > _MOST_PIECES:
            return
        elements.append(_UNFINISHED)
        is_whole = depth == _DEEPEST
        if tag in _BLOCK_TAGS:
            holder = number
            if tag in _MENUS or attributes.get("role") == "navigation":
                if not node.css_first(_SIGNS_OF_CONTENT):
                    is_whole, style = True, LINK if node.css_first("a") else 0
            elif tag in _ALWAYS_WHOLE:
                is_whole = True
        elif tag == "a" and "href" in attributes:
            style |= LINK | ANCHOR if (attributes["href"] or "")[:1] == "#" else LINK
        elif tag in _STYLES:
            style |= _STYLES[tag]
        if is_whole:
            if text := " ".join(node.text(separator="" if tag == "pre" else " ").split()):
                pieces.append((node.mem_id, text, holder, style))
                self.unread.update(each.mem_id for each in node.css("svg"))
        else:
            for child in node.iter(include_text=True, skip_empty=True):
                if (inner := child.tag or "-comment") == "-text":
                    if text := " ".join((child.text_content or "").split()):
                        pieces.append((child.mem_id, text, holder, style))
                elif inner not in _NO_TEXT:
                    self.visit(child, inner, number, holder, style, depth + 1)
                elif inner in NOT_PROSE:
                    self.unread.add(child.mem_id)
        if len(pieces) == first:
            elements.pop()
            if tag in _MENUS or tag == "header":  # Its logo is no picture of the content.
                self.unread.add(node.mem_id)
            return
        names = classes = (attributes.get("class") or "")[:LONGEST_NAMES]
        if len(attributes) > bool(classes):
            names = _names(attributes, classes)
        elements[number] = (node.mem_id, tag, classes, names, parent, depth, first, len(pieces))


def _names(attributes: dict[str, str | None], names: str) -> str:
    for name in ("role", "itemprop", "id", "data-testid"):
        if name in attributes:
            names = f"{names} {(attributes[name] or '')[:LONGEST_NAMES]}"
    if (
        "hidden" in attributes
        or attributes.get("aria-hidden") == "true"
        or (
            "style" in attributes and "display:none" in (attributes["style"] or "").replace(" ", "")
        )
    ):
        return f"{names} hidden"
    return names
