"""Finds the blocks that a page shares with much of its site, which are the site's template."""

import zlib

import numpy as np

from crawlerproj.processing.text.blocks import Blocks, Flags
from crawlerproj.processing.text.layout import TAG_CODES, Layout

Template = frozenset[int]  # Holds the key of each block that repeats.
NO_TEMPLATE: Template = frozenset()

_AT_EACH_END = 100  # A template surrounds the content, so the middle of a long page gets no keys.
_LONGEST_LABEL = 40  # A short text such as "In stock" is about its page, however often it appears.
_NEVER_TEMPLATE = frozenset({"h1", "pre", "th"})
_ITEMS = [TAG_CODES[tag] for tag in ("li", "dt", "dd")]


def keys_of(page: Blocks, chosen: Flags) -> dict[int, int]:
    """Map the chosen blocks to their keys. The same text in other markup has another key."""
    blocks, elements = np.flatnonzero(chosen).tolist(), page.elements
    del blocks[_AT_EACH_END:-_AT_EACH_END]
    keys = {}
    for block, holder in zip(blocks, page.holders[blocks].tolist(), strict=True):
        if elements.tags[holder] in _NEVER_TEMPLATE:
            continue
        markup = elements.tags[elements.parents[holder]], elements.tags[holder]
        described = " ".join((*markup, elements.classes[holder], page.texts[block]))
        keys[block] = zlib.crc32(described.encode(errors="replace"))
    return keys


def template_blocks(page: Blocks, layout: Layout, kept: Flags, repeated: list[int]) -> Flags:
    """Return the repeated blocks that leave the text. None does if the page has no other text."""
    repeats = np.zeros(len(page), bool)
    repeats[repeated] = True
    own = kept & ~repeats
    if not (own & ~layout.is_heading).any():
        return np.zeros(len(page), bool)
    sizes, linked = layout.sizes * repeats, layout.linked * repeats
    # A heading or an item of a list goes only with the rest of its element.
    gone = repeats & ~layout.is_heading & ~np.isin(layout.tags, _ITEMS)
    gone &= (sizes > _LONGEST_LABEL) | (linked * 2 > sizes)
    held = page.in_elements(sizes)
    is_box = (page.ends - page.starts > 1) & (page.in_elements(own) == 0)
    is_box &= (held > _LONGEST_LABEL) | (page.in_elements(linked) * 2 > held)
    gone |= repeats & page.inside(np.flatnonzero(is_box))
    sections = layout.groups[-1]
    has_lost = np.bincount(sections, gone) > 0
    has_text = np.bincount(sections, kept & ~gone & ~layout.is_heading) > 0
    gone |= repeats & (has_lost & ~has_text)[sections]
    return gone
