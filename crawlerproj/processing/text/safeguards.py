"""Corrects the model where a mistake costs more than its words, as a lost price does."""

import re

import numpy as np

from crawlerproj.processing.text import characters
from crawlerproj.processing.text.blocks import Blocks, Flags
from crawlerproj.processing.text.element_names import KINDS
from crawlerproj.processing.text.layout import ABSENT, PROSE, TAG_CODES, Layout
from crawlerproj.processing.text.page_parts import Part, part_of

_SURROUNDINGS = (
    "nav_tag footer_tag aside_tag nav footer sidebar comment reply review related share promotion "
    "consent dialog breadcrumb pagination filter button choice"
)
# Sizes are in letters.
_WRAPS_PAGE = 0.5  # An element with this share of the text is no sidebar, whatever its name.
_IN_AREA = 0.9
_IN_MANUAL, _IN_MANUAL_WITH_LISTINGS = 0.85, 0.65  # The model must keep this much of the area.
_FIRST_PRICES = 2
_SMALL = 300
_TIME = r"\d(?:[:.h]\d\d|\s?[ap]\.?m\b\.?|\s?h\b|\u6642)"
_HOURS = re.compile(rf"{_TIME}[^\d/,]{{1,9}}\d?{_TIME}|\d\s?[-\u2013]\s?\d?{_TIME}", re.IGNORECASE)
_FLOWING_TAGS = "p pre h2 h3 h4 h5 h6 ul ol dl blockquote"
_FLOWING = [TAG_CODES[tag] for tag in _FLOWING_TAGS.split()]


def cookie_banners(page: Blocks, layout: Layout) -> Flags:
    """Return the blocks of cookie banners, which can be the longest prose of a page."""
    elements, titles = page.elements, page.in_elements(layout.tags == TAG_CODES["h1"])
    named = page.in_elements(_is_named(layout, "consent")) == page.ends - page.starts
    banners = [
        element
        for element in np.flatnonzero(named & (titles == 0))
        if part_of("div", {"class": elements.names[element]}) is Part.COOKIE_BANNER
    ]
    return page.inside(np.array(banners, np.intp))


def content_area(page: Blocks, layout: Layout, kept: Flags) -> Flags:
    """Return the blocks around the kept ones, without the menus and sidebars among them.

    They are those of the smallest element that has most of the kept text, and an <h1> if any does.
    """
    content = layout.sizes * kept
    around = np.flatnonzero(page.in_elements(content) >= _IN_AREA * content.sum())
    marked = page.in_elements(layout.tags == TAG_CODES["h1"])[around] > 0
    marked |= [page.elements.tags[element] == "main" for element in around]
    area = page.inside((around[marked] if marked.any() else around)[-1:])
    return area & ~_is_named(layout, _SURROUNDINGS, _WRAPS_PAGE)


def facts(page: Blocks, layout: Layout, kept: Flags, area: Flags) -> Flags:
    """Return the title, and the code, tables, prices, hours and addresses in the content area."""
    title = _title(layout, kept)
    values = _prices(layout, area, kept, title) | _hours(page, layout, area)
    found = _with_label(layout, values) | _tables(page, layout)
    return title | (area & (found | _is_named(layout, "code_tag address_tag")))


def prose(page: Blocks, layout: Layout, kept: Flags, area: Flags) -> Flags:
    """Return the answers and specifications in the area, and what continues the kept text."""
    is_unlinked = layout.linked * 2 < layout.sizes
    unlinked = layout.sizes * (area & is_unlinked)
    tags = page.elements.tags
    needed = _IN_MANUAL_WITH_LISTINGS if "pre" in tags else _IN_MANUAL
    if ("pre" in tags or "code" in tags) and unlinked[kept].sum() >= needed * unlinked.sum():
        return area  # A manual's notes and cross-references belong to it.
    found = _is_named(layout, "faq specification", _WRAPS_PAGE) & is_unlinked
    found |= _same_flow(page, layout, kept)
    found |= layout.is_heading & np.append((kept | layout.is_heading | (found & area))[1:], False)
    return area & found


def _title(layout: Layout, kept: Flags) -> Flags:
    """Return the last top-level heading before the content's first long block, unless a link."""
    is_top = layout.tags == layout.tags.max(where=layout.is_heading, initial=TAG_CODES["h6"])
    number = is_top.cumsum()
    first = (kept * np.minimum(layout.sizes, PROSE)).argmax()
    title: Flags = is_top & (number == number[first]) & (layout.linked * 2 < layout.sizes)
    return title


def _is_named(layout: Layout, kinds: str, below_share: float = ABSENT) -> Flags:
    rows = [KINDS.index(kind) for kind in kinds.split()]
    named: Flags = layout.named[rows].min(0) < below_share
    return named


def _tables(page: Blocks, layout: Layout) -> Flags:
    """Return the blocks of the tables that hold data, and not the page's layout or its links."""
    tables = np.flatnonzero(layout.element_tags == TAG_CODES["table"])
    is_cell = np.isin(layout.element_tags, [TAG_CODES["td"], TAG_CODES["th"]])
    cells = np.bincount(page.starts[is_cell], minlength=len(page))
    sizes = page.in_elements(layout.sizes)[tables]
    is_data = sizes < _SMALL * page.in_elements(cells > 0)[tables]
    return page.inside(tables[is_data & (page.in_elements(layout.linked)[tables] < 0.8 * sizes)])


def _prices(layout: Layout, area: Flags, kept: Flags, title: Flags) -> Flags:
    """Return the first prices after the title, and those of the items that are content."""
    counts = layout.counts
    is_price = (counts[characters.CURRENCY] > 0) | _is_named(layout, "price", _WRAPS_PAGE)
    is_price &= area & (counts[characters.DIGIT] > 0) & (layout.sizes < PROSE)
    after_title = is_price & (title.cumsum() >= title.any())
    first = after_title & (after_title.cumsum() <= _FIRST_PRICES)
    beside_content = (layout.in_ancestors(kept) > 0) & (layout.in_ancestors(layout.sizes) < _SMALL)
    prices: Flags = first | (is_price & beside_content.any(0))
    return prices


def _hours(page: Blocks, layout: Layout, area: Flags) -> Flags:
    hours: Flags = area & (layout.counts[characters.DIGIT] >= 2) & (layout.sizes < _SMALL)
    hours[hours] = [bool(_HOURS.search(page.texts[block])) for block in np.flatnonzero(hours)]
    return hours


def _with_label(layout: Layout, values: Flags) -> Flags:
    """Add the blocks that share a small element with a value, since they say what it is for."""
    is_small = layout.in_ancestors(layout.sizes)[0] < PROSE
    labelled: Flags = values | (is_small & (layout.in_ancestors(values)[0] > 0))
    return labelled


def _same_flow(page: Blocks, layout: Layout, kept: Flags) -> Flags:
    """Return the paragraphs, headings and lists that are siblings of a kept paragraph."""
    is_paragraph = kept & (layout.tags == TAG_CODES["p"]) & (layout.sizes >= PROSE)
    flows = np.bincount(page.parents[page.holders[is_paragraph]], minlength=len(page.parents)) > 0
    in_flow = flows[page.parents] & np.isin(layout.element_tags, _FLOWING)
    return page.inside(np.flatnonzero(in_flow))
