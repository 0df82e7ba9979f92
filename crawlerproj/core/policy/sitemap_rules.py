"""Which sitemaps are read."""

import re
from collections.abc import Iterable, Sequence

from crawlerproj.core.model.page import SitemapNote
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.urls import target_of

MOST_SITEMAPS = 5000  # In one execution.
SITEMAP_RETRIES = 3  # A broken one is ignored, so it must not hold up an execution for long.
_LONGEST_CHAIN = 6  # Of indexes and redirects.
_LOOKS_LIKE_ONE = re.compile(r"site-?map|feed|rss|atom|\.(xml|gz|txt)\b", re.IGNORECASE)


def sitemaps_after(task: Task, urls: Iterable[str]) -> list[Task]:
    """For those that robots.txt, an index or a redirect names."""
    if len(task.chain) >= _LONGEST_CHAIN:
        return []
    chain = ("-",) * (len(task.chain) + 1)  # Only its length matters: the seen set ends cycles.
    return [Task(url, chain=chain, kind=Kind.SITEMAP) for url in list(urls)[:MOST_SITEMAPS]]


def is_worth_following(task: Task, location: str) -> bool:
    """A site without /sitemap.xml may send that guess to its home page or its login."""
    return task.kind is Kind.SITEMAP or bool(_LOOKS_LIKE_ONE.search(target_of(location)))


def rereading_interval_s(notes: Sequence[SitemapNote], least_s: float) -> float:
    """For a fast crawl: one request in `least_s` on average, and 20 listed URLs a second."""
    return max(len(notes) * least_s, sum(note.pages for note in notes) / 20)
