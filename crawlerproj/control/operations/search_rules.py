"""Adds synonyms and pins to a crawler, without saving the rest of it again."""

from collections.abc import Sequence

from crawlerproj.control.operations.conflicts import BadField, Conflict, OverCap, errors_in_field
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.validation import validated
from crawlerproj.core.policy.urls import start_url
from crawlerproj.stores.backends import Backends

MOST_RULES = 1000


def add_search_rules(
    backends: Backends, crawler: Crawler, synonyms: Sequence[str], pins: Sequence[str]
) -> None:
    if crawler.spider:
        raise Conflict(f"{crawler.name} gets its options from its spider's scrapy command")
    _checked("synonyms", synonyms)
    for _, url in _checked("pins", pins).pinned_urls:
        with errors_in_field("pins"):
            start_url(url)
    if not backends.records.search_rules.add(crawler.id, synonyms, pins, MOST_RULES):
        raise OverCap(f"a crawler may have {MOST_RULES:,} synonyms and as many pins; delete some")


def _checked(key: str, rules: Sequence[str]) -> Options:
    try:
        return validated(Options, {key: rules}, quote_values=False)
    except BadInput as error:
        raise BadField(key, str(error).removeprefix(f"{key}: ")) from None
