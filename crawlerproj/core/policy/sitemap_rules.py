"""Decides which sitemaps are read, and how often."""

import re
from collections.abc import Iterable, Sequence

from crawlerproj.core.model.page import SitemapNote
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.urls import target_of

MOST_SITEMAPS = 5000  # This limit applies to one execution.
# A broken sitemap is ignored in the end, so it must not hold up an execution for long.
SITEMAP_RETRIES = 3
_LONGEST_CHAIN = 6  # At most this many sitemap indexes and redirects may lead to a sitemap.
_LOOKS_LIKE_ONE = re.compile(r"site-?map|feed|rss|atom|\.(xml|gz|txt)\b", re.IGNORECASE)


def sitemaps_after(task: Task, urls: Iterable[str]) -> list[Task]:
    """Return tasks for the sitemaps that robots.txt, a sitemap index or a redirect names."""
    if len(task.chain) >= _LONGEST_CHAIN:
        return []
    # Only the chain's length matters, because the seen set already ends cycles.
    chain = ("-",) * (len(task.chain) + 1)
    return [Task(url, chain=chain, kind=Kind.SITEMAP) for url in list(urls)[:MOST_SITEMAPS]]


def is_worth_following(task: Task, location: str) -> bool:
    """Tell whether to follow a sitemap's redirect.

    A site without /sitemap.xml may redirect that guessed URL to its home page or its login page.
    """
    if task.kind is Kind.PROBE:
        return False
    return task.kind is Kind.SITEMAP or looks_like_a_sitemap(location)


def looks_like_a_sitemap(url: str) -> bool:
    return bool(_LOOKS_LIKE_ONE.search(target_of(url)))


def rereading_interval_s(notes: Sequence[SitemapNote], least_s: float) -> float:
    """Return how long a fast crawl waits before it reads these sitemaps again.

    On average that allows one request every `least_s` seconds, and 20 listed URLs a second.
    """
    return max(len(notes) * least_s, sum(note.pages for note in notes) / 20)
