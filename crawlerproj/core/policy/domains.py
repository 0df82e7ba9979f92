"""Finds registrable domains, using the installed copy of the public suffix list."""

from functools import cache, lru_cache
from typing import Any

from crawlerproj.core.policy.urls import literal_address


@lru_cache(maxsize=20_000)
def domain_of(site: str) -> str:
    """Return the registrable domain, such as example.co.uk for shop.example.co.uk.

    An IP address or a bare public suffix is returned unchanged.
    """
    return site if literal_address(site) else _suffixes().privatesuffix(site) or site


@cache
def _suffixes() -> Any:
    # The import is late because the list is slow to load.
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
