"""Learns which blocks of text repeat across a site, and requeues the pages that this affects."""

from collections import Counter
from collections.abc import Mapping, Sequence

from crawlerproj.core.model.page import Extraction
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.site_blocks import PageBlocks

_SAMPLE = 100
_FEWEST_PAGES = 5
# A block leaves the template at a lower share than it joins at, so that texts do not flap.
_JOINS_AT, _LEAVES_BELOW = 0.4, 0.2
_LONGEST_TITLE = 200


def learn_templates(
    records: Records, crawler: str, extractions: Mapping[str, Extraction | None]
) -> None:
    """Note the blocks of these pages, and bring the templates of their sites up to date."""
    store = records.site_blocks
    store.write(crawler, {url: _blocks_of(each) for url, each in extractions.items()})
    known = {origin_of(url): keys for url, keys in store.templates(crawler, extractions).items()}
    for origin, before in known.items():
        after = template_of(store.sample(crawler, origin, _SAMPLE), before)
        if after != before:
            # The marks come first: if the template is not saved, the next batch finds it again.
            affected = store.urls_with(crawler, origin, before ^ after)
            records.marks.mark(crawler, affected)
            store.save_template(crawler, origin, after)


def template_of(pages: Sequence[PageBlocks], before: frozenset[int]) -> frozenset[int]:
    """Return the keys that many of the pages share. Copies of one page count once."""
    distinct = {(page.title, *page.keys): page for page in pages}.values()
    counts = Counter(key for page in distinct for key in set(page.keys))
    return frozenset(
        key
        for key, count in counts.items()
        if count >= max(_FEWEST_PAGES, _JOINS_AT * len(distinct))
        or (key in before and count >= max(2, _LEAVES_BELOW * len(distinct)))
    )


def _blocks_of(extraction: Extraction | None) -> PageBlocks | None:
    if extraction is None or not extraction.block_keys:
        return None
    return PageBlocks((extraction.title or "")[:_LONGEST_TITLE], extraction.block_keys)
