"""Groups URLs into the patterns that a site's machinery follows, such as /shop?colour=*&sort=*."""

import re
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.core.policy.urls import site_of, target_of

ANY_PATH = "/*"
_MOST_NAMES = 12
_LONGEST = 200
# The value of such a parameter picks a program, so each value is a pattern of its own.
_ROUTING = re.compile(
    r"act(?:ion)?|cmd|controller|do|format|layout|mod(?:e|ule)?|op(?:tion)?|r|route|task|view"
)
_IDENTIFYING = re.compile(r"(?:.*[-_]|[a-z]{0,8})id|[fpt]|article|item|name|product|sku|slug|title")
_PAGING = re.compile(r"(?:.*[-_])?(?:page[ds]?|pg|p|start|offset|from|cursor|after|seite)")
_INDEX = re.compile(r"(?:\[|%5B)\d*(?:\]|%5D)")


class Pattern(NamedTuple):
    """A path with the names of a query, or else a folder or a last segment."""

    site: str
    path: str
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        query = "&".join(name if "=" in name or name == "*" else f"{name}=*" for name in self.names)
        return f"{self.site}{self.path}{query and '?'}{query}"

    @property
    def may_name_pages(self) -> bool:
        return all(_IDENTIFYING.fullmatch(name.lower()) for name in self.names)

    @property
    def is_paging(self) -> bool:
        return len(self.names) == 1 and bool(_PAGING.fullmatch(self.names[0].lower()))


@lru_cache(maxsize=4096)
def patterns_of(url: str) -> tuple[Pattern, ...]:
    """Return the URL's patterns, the narrowest first."""
    site, (path, _, query) = site_of(url), target_of(url).partition("?")
    if len(path) > _LONGEST:
        return ()
    if query:
        names = tuple(sorted({_name_of(pair) for pair in query.split("&") if pair}))[:_MOST_NAMES]
        return (Pattern(site, path, names), Pattern(site, ANY_PATH, names)) if names else ()
    folder, _, last = path.rstrip("/").rpartition("/")
    if not folder:
        return ()
    return Pattern(site, f"{folder}/*"), Pattern(site, f"/*/{last}")


def _name_of(pair: str) -> str:
    name, _, value = pair.partition("=")
    if _ROUTING.fullmatch(name.lower()) and value[:1].isalpha():
        return pair[:60]
    return _INDEX.sub("[]", name)[:40]
