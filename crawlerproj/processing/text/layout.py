"""Groups a page's blocks by their ancestors, their markup and their headings."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crawlerproj.processing.text import characters
from crawlerproj.processing.text.blocks import LINK, Blocks, Flags, Floats, Integers
from crawlerproj.processing.text.element_names import KINDS, kinds_of

_TAGS = (
    "nav select button noscript div figcaption td th dt dd li h6 h5 h4 h3 h2 h1 summary pre p "
    "blockquote dl ol ul table"
)
TAG_CODES = {tag: code for code, tag in enumerate(_TAGS.split(), 1)}
PROSE = 80  # A block with this many letters outside links is taken for prose.
ABSENT = 2  # This stands for the share of an ancestor that the block does not have.
_LEVELS = 5


@dataclass(frozen=True, slots=True)
class Layout:
    # These have an entry for each block.
    counts: Floats  # A row for each kind of character.
    last_kinds: Integers
    sizes: Floats
    linked: Floats  # The part of each size that is inside links.
    tags: Integers
    is_heading: Flags
    ancestors: Integers  # A row for each level.
    starts: Integers  # A row for each level, with the ancestor's first block.
    ends: Integers
    groups: list[Integers]  # In each, like blocks have the same number. The last is by heading.
    named: NDArray[np.float32]  # A row for each kind, with the nearest such element's share.
    # These have an entry for each element.
    element_tags: Integers
    markup: Integers  # Elements with the same tag and class have the same number.
    shares: Floats  # The share of the page's text that the element holds.
    # This has an entry for each piece.
    piece_sizes: Floats

    def in_ancestors(self, values: Floats | Flags) -> Floats:
        sums = running(values)
        return sums[self.ends] - sums[self.starts]


def layout_of(page: Blocks) -> Layout:
    firsts, elements = page.first_pieces, page.elements
    piece_counts, last_kinds = characters.character_counts(page.pieces.texts)
    piece_sizes = characters.sizes_of(piece_counts)
    sizes = np.add.reduceat(piece_sizes, firsts)
    element_tags = np.array([TAG_CODES.get(tag, 0) for tag in elements.tags])
    tags = element_tags[page.holders]
    is_heading = (tags >= TAG_CODES["h6"]) & (tags <= TAG_CODES["h1"])
    ancestors = _ancestors(page)
    markup = numbered(zip(elements.tags, elements.classes, strict=True))
    shares = page.in_elements(sizes) / sizes.sum()
    return Layout(
        counts=np.add.reduceat(piece_counts, firsts, 1),
        last_kinds=last_kinds[np.append(firsts[1:], len(piece_sizes)) - 1],
        sizes=sizes,
        linked=styled_sizes(page, piece_sizes, LINK),
        tags=tags,
        is_heading=is_heading,
        ancestors=ancestors,
        starts=page.starts[ancestors],
        ends=page.ends[ancestors],
        groups=[*_markup_groups(page, markup, element_tags), is_heading.cumsum()],
        named=_named_shares(page, shares),
        element_tags=element_tags,
        markup=markup,
        shares=shares,
        piece_sizes=piece_sizes,
    )


def styled_sizes(page: Blocks, piece_sizes: Floats, style: int) -> Floats:
    """Return how much of each block's size has this style."""
    has_style = np.array(page.pieces.styles) & style > 0
    return np.add.reduceat(piece_sizes * has_style, page.first_pieces)


def numbered(keys: Iterable[Hashable]) -> Integers:
    """Number the keys in the order of their first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def running(values: Floats | Integers | Flags) -> Floats:
    """Return the sum before each value, and then the sum of all."""
    sums = np.zeros(len(values) + 1)
    values.cumsum(out=sums[1:])
    return sums


def _ancestors(page: Blocks) -> Integers:
    """Return a row for each level of ancestors. A mere wrapper is no level of its own."""
    parents, spans = page.parents, page.ends - page.starts
    outermost = np.where(spans[parents] == spans, parents, np.arange(len(parents)))
    while ((further := outermost[outermost]) != outermost).any():
        outermost = further
    wider = outermost[parents[outermost]]
    levels = [np.where(spans[page.holders] > 1, outermost[page.holders], wider[page.holders])]
    while len(levels) < _LEVELS:
        levels.append(wider[levels[-1]])
    return np.array(levels)


def _markup_groups(page: Blocks, markup: Integers, tags: Integers) -> list[Integers]:
    holders, parents = page.holders, page.parents
    with_parent = markup[holders] * len(markup) + markup[parents[holders]]
    path, above = np.array(page.elements.depths)[holders], holders
    for _ in range(8):
        path, above = path * (len(TAG_CODES) + 1) + tags[above], parents[above]
    return [numbered(keys.tolist()) for keys in (with_parent, path)]


def _named_shares(page: Blocks, shares: Floats) -> NDArray[np.float32]:
    named = np.full((len(KINDS), len(page)), ABSENT, np.float32)
    # An inline element names only a part of its block, which a long block outweighs.
    lengths = np.fromiter(map(len, page.texts), np.intp, len(page))
    counts = (page.ends - page.starts > 1) | (lengths[page.starts] < PROSE)
    counts |= page.holders[page.starts] >= np.arange(len(shares))
    starts, ends, values = page.starts.tolist(), page.ends.tolist(), shares.tolist()
    tags, names = page.elements.tags, page.elements.names
    for element in np.flatnonzero(counts).tolist():
        for kind in kinds_of(tags[element], names[element]):
            start, end = starts[element], ends[element]
            # Most elements hold one block, and setting one cell is cheaper than setting a range.
            if end - start == 1:
                named[kind, start] = values[element]
            else:
                named[kind, start:end] = values[element]
    return named
