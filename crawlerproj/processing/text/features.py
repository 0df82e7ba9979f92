"""Describes each block of a page by numbers. None of them depends on the words of a language.

A change here needs a newly trained model.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.processing.text import characters
from crawlerproj.processing.text.blocks import ANCHOR, BOLD, CODE, LINK, Blocks, Floats, Integers
from crawlerproj.processing.text.element_names import KINDS, kinds_of

Matrix = NDArray[np.float32]  # A row for each feature, and a column for each block.

_TAGS = "select button noscript div figcaption td th dt dd li h6 h5 h4 h3 h2 h1 summary pre p"
_TAG_CODES = {tag: code for code, tag in enumerate(_TAGS.split(), 1)}
_LEVELS = 5
_DEEPEST_NAMED = 150  # Each named element costs as much as it has blocks.
_PROSE = 80  # A block with this many letters outside links is taken for prose.
_ABSENT = 2  # This stands for the share of an ancestor that the block does not have.
_LONGEST_HEAD = 500
_OPENING = 30


@dataclass(frozen=True, slots=True)
class Layout:
    """The sets of blocks that each block belongs to."""

    sizes: Floats
    linked: Floats  # The part of each size that is inside links.
    starts: Integers  # A row for each level of ancestors, with the ancestor's first block.
    ends: Integers
    groups: list[Integers]  # Each numbers the blocks so that those with like markup are equal.
    sections: Integers  # A heading and the blocks up to the next one have the same number.
    is_heading: NDArray[np.bool_]

    def in_ancestors(self, values: Floats) -> Floats:
        sums = _running(values)
        return sums[self.ends] - sums[self.starts]


def describe(tree: LexborHTMLParser, page: Blocks) -> tuple[Matrix, Layout]:
    """Return the features that the first pass sees, and what the second needs besides."""
    count, elements = len(page), np.array(page.elements)
    starts, ends, parents = np.array(page.starts), np.array(page.ends), np.array(page.parents)
    piece_counts, last_kinds = characters.character_counts([p.strip() for p in page.pieces])
    piece_sizes, firsts = characters.sizes_of(piece_counts), np.array(page.first_pieces)
    styles = np.array(page.styles)[page.piece_parents]
    counts, sizes = np.add.reduceat(piece_counts, firsts, 1), np.add.reduceat(piece_sizes, firsts)
    linked, anchored, bold, code = (
        np.add.reduceat(piece_sizes * (styles & style > 0), firsts)
        for style in (LINK, ANCHOR, BOLD, CODE)
    )
    lasts = np.append(firsts[1:], len(piece_sizes)) - 1
    tag_codes = np.array([_TAG_CODES.get(tag, 0) for tag in page.tags])
    tags = tag_codes[elements]
    is_heading = (tags >= _TAG_CODES["h6"]) & (tags <= _TAG_CODES["h1"])
    ancestors = _ancestors(elements, parents, starts, ends)
    groups = _groups(page, elements, parents)
    layout = Layout(
        sizes, linked, starts[ancestors], ends[ancestors], groups, is_heading.cumsum(), is_heading
    )

    plain, position = sizes - linked, np.arange(count)
    prose = plain * (plain >= _PROSE)
    total, all_prose = sizes.sum(), prose.sum() + 1
    stops, link_share = counts[characters.STOP], linked / sizes
    has_price = (counts[characters.CURRENCY] > 0) * 1.0
    in_title, in_description = _shared_with_head(tree, page.texts)
    h1s = np.flatnonzero(tags == _TAG_CODES["h1"])
    title = int(np.argmax(in_title + (tags == _TAG_CODES["h1"]) + 0.5 * is_heading - link_share))
    size_before, prose_before = _running(sizes), _running(prose)
    same_text = _numbered(page.texts)
    first_with_text = np.unique(same_text, return_index=True)[1][same_text]
    is_repeat = (first_with_text < position) * 1.0
    depths = np.array(page.depths)[elements]
    rows = [
        *(sizes, plain, sizes / total, link_share, anchored / sizes, bold / sizes, code / sizes),
        *(tags, tag_codes[parents[elements]], lasts - firsts, last_kinds[lasts], stops, has_price),
        *(counts[characters.COMMA], counts[characters.SIGN], counts[characters.DIGIT] / sizes),
        *(counts[characters.OTHER] / sizes, in_title, in_description),
        *(np.bincount(same_text)[same_text], is_repeat, position - first_with_text),
        *(depths, depths - depths @ prose / all_prose, position / count, count - position),
        *(size_before[:-1] / total, prose_before[:-1] / all_prose, position - title),
        (prose_before[:-1] - prose_before[title]) / all_prose,
        size_before[:-1] - size_before[title],
        np.searchsorted(h1s, position, "right"),
        *(_shifted(row, by) for row in (sizes, link_share, tags) for by in (-1, 1)),
        *(_near(linked, reach) / _near(sizes, reach) for reach in (2, 8)),
        *(_near(prose, reach) / all_prose for reach in (2, 8)),
    ]
    for value in total, all_prose, linked.sum() / total, has_price.sum(), len(h1s):
        rows.append(np.full(count, value))

    held, blocks_held = layout.in_ancestors(sizes), layout.ends - layout.starts
    rows += [*(held / total), *(held / blocks_held), *blocks_held[:3]]
    rows += [*(layout.in_ancestors(linked) / held), *(layout.in_ancestors(prose) / all_prose)]
    rows += [*(layout.in_ancestors(has_price) / blocks_held)[1:3]]
    rows += [*(layout.in_ancestors(is_repeat) / blocks_held)[1:3]]
    rows += [*((position - layout.starts) / blocks_held)[:3]]
    for selector in ("img", "input:not([type=hidden]), textarea"):
        found = np.bincount(page.around(tree.css(selector)), minlength=len(starts))
        rows += [*_in_elements(found, starts, ends, ancestors[:3])]
    # The smallest element around both the block and the title says how closely they belong.
    with_title = np.flatnonzero((starts <= title) & (ends > title))[:_DEEPEST_NAMED]
    shares = (size_before[ends] - size_before[starts]) / total
    common = np.zeros(count, np.intp)
    for element in with_title:
        common[starts[element] : ends[element]] = element
    rows += [shares[common], depths - np.array(page.depths)[common]]
    rows.append((prose_before[ends] - prose_before[starts])[common] / all_prose)
    for group in (*groups, layout.sections):
        members, group_size = np.bincount(group)[group], _in_group(group, sizes)
        rows += [members, group_size / members, _in_group(group, linked) / group_size]
        rows.append(_in_group(group, prose) / all_prose)
    named = _named_shares(page, shares.tolist())
    rows += [np.full(count, (named[kind] < _ABSENT) @ sizes / total) for kind in _PAGE_KINDS]
    return np.concatenate([np.array(rows, np.float32), named]), layout


_PAGE_KINDS = [
    KINDS.index(kind) for kind in ("main_tag", "article_tag", "post", "comment", "product", "card")
]


def context(layout: Layout, scores: Floats) -> Matrix:
    """Return what the first pass made of each block's neighbours, ancestors and likes."""
    sizes, count = layout.sizes, len(scores)
    content = scores * sizes
    total, position = content.sum() + 1, np.arange(count)
    before = _running(content)[:-1]
    rows = [scores, scores / (scores.max() + 0.01), before / total, np.full(count, total)]
    rows.append(np.full(count, content @ scores / total))
    rows += [_shifted(scores, by) for by in (-2, -1, 1, 2)]
    rows += [_near(content, reach) / _near(sizes, reach) for reach in (1, 3, 10)]
    likely = scores > 0.5
    rows.append(position - np.maximum.accumulate(np.where(_shifted(likely, 1), position, -1e4)))
    following = np.where(_shifted(likely, -1), position, 1e5)
    rows.append(np.minimum(np.minimum.accumulate(following[::-1])[::-1] - position, 1e4))
    held = layout.in_ancestors(content)
    rows += [*(held / layout.in_ancestors(sizes)), *(held / total)]
    rows += [*(layout.in_ancestors(scores) / (layout.ends - layout.starts))[:3]]
    for group in (*layout.groups, layout.sections):
        in_group = _in_group(group, content)
        rows += [in_group / _in_group(group, sizes), in_group / total]
    rows.append(scores[np.maximum.accumulate(position * layout.is_heading)])
    return np.array(rows, np.float32)


def _ancestors(elements: Integers, parents: Integers, starts: Integers, ends: Integers) -> Integers:
    """Return a row for each level of ancestors. A mere wrapper is no level of its own."""
    spans = ends - starts
    outermost = np.where(spans[parents] == spans, parents, np.arange(len(parents)))
    while not np.array_equal(further := outermost[outermost], outermost):
        outermost = further
    wider = parents[outermost]
    levels = [np.where(spans[elements] > 1, elements, wider[elements])]
    while len(levels) < _LEVELS:
        levels.append(wider[levels[-1]])
    return np.array(levels)


def _groups(page: Blocks, elements: Integers, parents: Integers) -> list[Integers]:
    markup = _numbered(zip(page.tags, page.classes, strict=True))
    paths = [0] * len(page.tags)
    for element, tag in enumerate(page.tags):
        paths[element] = hash((paths[page.parents[element]], tag))
    with_parent = markup[elements] * len(markup) + markup[parents[elements]]
    return [np.unique(keys, return_inverse=True)[1] for keys in (with_parent, np.array(paths)[elements])]


def _named_shares(page: Blocks, shares: list[float]) -> Matrix:
    """Return for each kind the page's share that the block's nearest such element holds."""
    named = np.full((len(KINDS), len(page)), _ABSENT, np.float32)
    starts, ends, holders = page.starts, page.ends, page.holders
    for element, kinds in enumerate(map(kinds_of, page.tags, page.names)):
        if kinds and page.depths[element] < _DEEPEST_NAMED:
            start, end = starts[element], ends[element]
            # An inline element names only a part of its block, which a long block outweighs.
            if holders[element] == element or end - start > 1 or len(page.texts[start]) < _PROSE:
                for kind in kinds:
                    named[kind, start:end] = shares[element]
    return named


def _shared_with_head(tree: LexborHTMLParser, texts: list[str]) -> tuple[Floats, Floats]:
    """Return how much of the title each text is, and whether the description opens like it."""
    title = description = ""
    if head := tree.head:
        if node := head.css_first("title"):
            title = " ".join(node.text()[:_LONGEST_HEAD].lower().split())
        nodes = head.css("meta[name=description], meta[property='og:description']")[:2]
        description = " ".join((n.attrs.get("content") or "")[:_LONGEST_HEAD] for n in nodes)
    most = len(title)
    in_title = [len(t) / most if len(t) <= most and t.lower() in title else 0 for t in texts]
    in_description = [len(t) >= _OPENING and t[:_OPENING] in description for t in texts]
    return np.array(in_title, float), np.array(in_description, float)


def _in_elements(counts: Integers, starts: Integers, ends: Integers, chosen: Integers) -> Floats:
    """Return the sum of `counts` over each chosen element and its descendants."""
    sums = _running(counts)
    return sums[np.searchsorted(starts, ends[chosen])] - sums[chosen]


def _numbered(keys: Iterable[Hashable]) -> Integers:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _in_group(group: Integers, values: Floats) -> Floats:
    return np.bincount(group, values).astype(float)[group]


def _running(values: Floats | Integers) -> Floats:
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums


def _near(values: Floats, reach: int) -> Floats:
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach].astype(float)


def _shifted(values: NDArray[np.generic], by: int) -> Floats:
    shifted = np.zeros(len(values))
    if by > 0:
        shifted[by:] = values[:-by]
    else:
        shifted[:by] = values[-by:]
    return shifted
