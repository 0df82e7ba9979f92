"""Maps a site, or reads one page, for a brand.

The workers do it as a temporary crawler, so the site's pace, the brand's caps and the address rule
hold as for any crawl.
"""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from crawlerproj.control.operations import mapping
from crawlerproj.control.operations.brand_crawlers import check_for_brand
from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.control.operations.lookups import body_at, stored_page
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.policy.content_signals import Use
from crawlerproj.processing.page_markdown import page_as_markdown
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.crawlers import TEMPORARY_BRAND

_MOST_MAPS = 3
_KEPT_FOR = timedelta(minutes=15)


def start_map(backends: Backends, brand: str, keys: Mapping[str, Any]) -> Crawler:
    """Queue a map, and delete the brand's oldest if it has too many."""
    records, spec = backends.records, check_for_brand(brand, "map", keys)
    # No brand's name has a "+", and the time makes the names sort by age.
    name = f"{brand}+{time.time_ns():x}{secrets.token_hex(4)}"
    options = records.brands.caps(brand).applied_to(spec.options)
    crawler = records.crawlers.save(
        replace(spec, brand=TEMPORARY_BRAND, name=name, options=options, api_made=True)
    )
    _keep(backends, crawler)
    following = records.crawlers.of_brand(TEMPORARY_BRAND, after=f"{brand}+", most=10 * _MOST_MAPS)
    for old in [c for c in following if c.name.startswith(f"{brand}+")][:-_MOST_MAPS]:
        mapping.delete_temporary(backends, old)
    queue_for_workers(backends, crawler)
    return crawler


def id_of(crawler: Crawler) -> str:
    return crawler.name.partition("+")[2]


def find_map(backends: Backends, brand: str, id: str) -> Crawler:
    """Return a brand's map, which is then kept for a while longer."""
    if (crawler := backends.records.crawlers.find(TEMPORARY_BRAND, f"{brand}+{id}")) is None:
        raise NotFound("this map is no longer kept; make a new one")
    _keep(backends, crawler)
    return crawler


def read_page(backends: Backends, crawler: Crawler, typed_url: str) -> dict[str, object]:
    page = stored_page(backends, crawler, typed_url)
    assert page.content and page.body
    url, body = page.row.url, body_at(backends, page.body)
    if not backends.records.signals.permission(crawler.id, Use.AI_INPUT).allows(url):
        raise Conflict(f"cannot read {url}: {Use.AI_INPUT.refusal}")
    read = page_as_markdown(url, page.content, body, crawler.options, backends.settings)
    return {
        "url": url,
        "title": read.title,
        "content_type": page.content.content_type,
        "markdown": read.markdown,
        "notes": [f"{reason}: {detail}" for reason, detail in read.problems],
    }


def _keep(backends: Backends, crawler: Crawler) -> None:
    backends.records.temporary_crawlers.keep(crawler, datetime.now(UTC) + _KEPT_FOR)
