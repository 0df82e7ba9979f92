"""Describes each block of a page by numbers. None of them depends on the words of a language.

A change here needs a newly trained model.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.processing.text import characters
from crawlerproj.processing.text.blocks import ANCHOR, BOLD, CODE, Blocks, Flags, Floats, Integers
from crawlerproj.processing.text.element_names import KINDS
from crawlerproj.processing.text.layout import (
    ABSENT,
    PROSE,
    TAG_CODES,
    Layout,
    numbered,
    running,
    styled_sizes,
)
from crawlerproj.processing.text.page_head import head_of

Matrix = NDArray[np.float32]  # A row for each feature, and a column for each block.
_Rows = Iterator[Floats | Integers | Flags | Matrix]  # Each is one row or several.

_OPENING = 30
_MOST_COMPARED = 300  # Only this much of a block is compared with the title.
_SHORTEST_WORD = 4
_PAGE_KINDS = [
    KINDS.index(kind) for kind in ("main_tag", "article_tag", "post", "comment", "product", "card")
]
# The content tends to end where one of these begins.
_CLOSING_KINDS = [KINDS.index(kind) for kind in ("comment", "review", "related", "footer")]


def describe(tree: LexborHTMLParser, page: Blocks, layout: Layout) -> Matrix:
    """Return the features of each block."""
    features = _Features(tree, page, layout)
    return _stacked(
        *features.of_text(),
        *features.of_position(),
        *features.of_neighbours(),
        *features.of_ancestors(tree),
        *features.of_groups(),
        *features.of_page(),
        layout.named,
    )


class _Features:
    def __init__(self, tree: LexborHTMLParser, page: Blocks, layout: Layout) -> None:
        self.page, self.layout, self.head = page, layout, head_of(tree)
        self.position = np.arange(len(page))
        self.total = layout.sizes.sum()
        self.link_share = layout.linked / layout.sizes
        plain = layout.sizes - layout.linked
        self.prose = plain * (plain >= PROSE)
        self.all_prose = self.prose.sum() + 1
        self.prose_before = running(self.prose) / self.all_prose
        self.depths = np.array(page.elements.depths)
        self.has_price = layout.counts[characters.CURRENCY] > 0
        self.is_h1 = layout.tags == TAG_CODES["h1"]
        self.same_text = numbered(page.texts)
        self.is_repeat = np.diff(np.maximum.accumulate(self.same_text), prepend=-1) == 0
        title = self.head.title
        openings = [text[:_MOST_COMPARED].lower() for text in page.texts]
        self.in_title = np.array(
            [len(text) / len(title) if text in title else 0.0 for text in openings]
        )
        words = {word for word in title.split() if len(word) >= _SHORTEST_WORD}
        shared = [len(words.intersection(text.split())) for text in openings]
        self.title_words = np.array(shared) / max(len(words), 1)
        likeness = self.in_title + self.title_words / 2 + self.is_h1 + layout.is_heading / 2
        self.title = int((likeness - self.link_share).argmax())
        self.is_described = np.array(
            [len(t) >= _OPENING and t[:_OPENING] in self.head.description for t in page.texts]
        )

    def of_text(self) -> _Rows:
        page, layout = self.page, self.layout
        sizes, counts = layout.sizes, layout.counts
        yield from (sizes, sizes - layout.linked, self.link_share, layout.last_kinds)
        for style in ANCHOR, BOLD, CODE:
            yield styled_sizes(page, layout.piece_sizes, style) / sizes
        yield from (layout.tags, layout.element_tags[page.parents[page.holders]])
        yield np.diff(page.first_pieces, append=len(layout.piece_sizes))
        yield counts[[characters.STOP, characters.COMMA, characters.SIGN, characters.CURRENCY]]
        yield counts[[characters.DIGIT, characters.OTHER]] / sizes
        yield from (self.in_title, self.title_words, self.is_described, self.is_repeat)
        yield np.bincount(self.same_text)[self.same_text]

    def of_position(self) -> _Rows:
        page, position, title = self.page, self.position, self.title
        depths, size_before = self.depths[page.holders], running(self.layout.sizes)[:-1]
        prose_before = self.prose_before[:-1]
        yield from (depths, depths - (depths * self.prose).sum() / self.all_prose)
        yield from (position / len(page), len(page) - position, position - title)
        yield from (size_before / self.total, size_before - size_before[title])
        yield from (prose_before, prose_before - prose_before[title], self.is_h1.cumsum())
        closing = (self.layout.named[_CLOSING_KINDS] < 0.5) & (position > title)
        yield (closing * self.layout.sizes).cumsum(1)
        # The smallest element around two blocks says how closely they belong together.
        prose_held = page.in_elements(self.prose) / self.all_prose
        by_parent = np.bincount(self.layout.ancestors[0], self.prose)
        densest = int((self.prose * (self.layout.ancestors[0] == by_parent.argmax())).argmax())
        for anchor in title, densest:
            around = np.flatnonzero((page.starts <= anchor) & (page.ends > anchor))
            before = page.starts[around].searchsorted(position, "right")
            after = (-page.ends[around]).searchsorted(-position)
            common = around[np.minimum(before, after) - 1]
            yield from (self.layout.shares[common], prose_held[common])
            yield from (depths - self.depths[common], self.depths[common] - depths[anchor])
        yield position - densest

    def of_neighbours(self) -> _Rows:
        layout = self.layout
        for row in layout.sizes, self.link_share, layout.tags:
            yield from (_shifted(row, -1), _shifted(row, 1))
        for reach in 2, 8:
            yield _near(layout.linked, reach) / _near(layout.sizes, reach)
            yield _near(self.prose, reach) / self.all_prose
        heading = np.maximum.accumulate(self.position * layout.is_heading)
        for row in layout.tags, layout.sizes, self.link_share, self.title_words:
            yield row[heading]
        yield self.position - heading

    def of_ancestors(self, tree: LexborHTMLParser) -> _Rows:
        page, layout = self.page, self.layout
        held, blocks = layout.in_ancestors(layout.sizes), layout.ends - layout.starts
        yield from (held / self.total, held / blocks, blocks[:3])
        yield layout.in_ancestors(layout.linked) / held
        yield layout.in_ancestors(self.prose) / self.all_prose
        for row in self.has_price, self.is_repeat, self.title_words, layout.is_heading:
            yield (layout.in_ancestors(row) / blocks)[:3]
        yield layout.in_ancestors(self.is_described)[:3]
        yield ((self.position - layout.starts) / blocks)[:3]
        # Cards and posts have siblings with the same markup.
        siblings = np.unique(page.parents * len(page.parents) + layout.markup, return_inverse=True)[
            1
        ]
        yield np.bincount(siblings)[siblings][layout.ancestors[:4]]
        nearest = layout.ancestors[:3]
        after = page.starts.searchsorted(page.ends[nearest])
        for selector in "img", "input:not([type=hidden]), textarea":
            found = running(np.bincount(page.around(tree.css(selector)), minlength=len(siblings)))
            yield found[after] - found[nearest]

    def of_groups(self) -> _Rows:
        layout = self.layout
        for group in layout.groups:
            members, size = np.bincount(group)[group], _in_group(group, layout.sizes)
            yield from (members, size / members, size / self.total)
            yield _in_group(group, layout.linked) / size
            yield _in_group(group, self.prose) / self.all_prose
            yield _in_group(group, self.title_words) / members

    def of_page(self) -> _Rows:
        layout, path = self.layout, self.head.path
        values = [
            self.total,
            self.all_prose / self.total,
            layout.linked.sum() / self.total,
            self.has_price.sum(),
            self.head.type_code,
            -1 if path is None else len(path),
            *((layout.named[_PAGE_KINDS] < ABSENT) * layout.sizes).sum(1) / self.total,
        ]
        yield np.broadcast_to(np.array(values)[:, None], (len(values), len(self.page)))


def _stacked(*rows: Floats | Integers | Flags | Matrix) -> Matrix:
    return np.concatenate([row[None] if row.ndim == 1 else row for row in rows], dtype=np.float32)


def _in_group(group: Integers, values: Floats) -> Floats:
    return np.bincount(group, values).astype(float)[group]


def _near(values: Floats, reach: int) -> Floats:
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach].astype(float)


def _shifted(values: NDArray[np.generic], by: int) -> Floats:
    shifted = np.zeros(len(values))
    if by > 0:
        shifted[by:] = values[:-by]
    else:
        shifted[:by] = values[-by:]
    return shifted
