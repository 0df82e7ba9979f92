"""Registrable domains, by the copy of the public suffix list that is installed with us."""

from functools import cache, lru_cache
from typing import Any

from crawlerproj.core.policy.urls import literal_address


@lru_cache(maxsize=20_000)
def domain_of(site: str) -> str:
    """example.co.uk for shop.example.co.uk. An address or a bare suffix stands for itself."""
    return site if literal_address(site) else _suffixes().privatesuffix(site) or site


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # Reading the list takes a moment.

    return PublicSuffixList()
