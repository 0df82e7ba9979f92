"""Keeps the pages of a site that says `Content-Signal: search=no` out of search results."""

import time
from dataclasses import replace
from functools import lru_cache

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.core.policy.content_signals import Permission, Use
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.signals import Signals


def within_signals(backends: Backends, crawler: Crawler, request: SearchRequest) -> SearchRequest:
    permission = _permission(backends.records.signals, crawler.id, int(time.monotonic()))
    if not permission.refusing_origins:
        return request
    given = request.allows
    return replace(request, allows=lambda url: permission.allows(url) and (not given or given(url)))


@lru_cache(maxsize=64)
def _permission(signals: Signals, crawler: str, second: int) -> Permission:
    """Read the signals. `second` is part of the cache's key, so they are read once a second."""
    return signals.permission(crawler, Use.SEARCH)
