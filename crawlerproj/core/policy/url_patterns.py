"""Groups URLs into the patterns that a site's machinery follows, such as /shop?colour=*&sort=*."""

import re
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.core.policy.urls import site_of, target_of

ANY_PATH = "/*"
SEPARATOR = re.compile(r"[/+,;|~]|%2[BCF]|%7C")
_MOST_NAMES = 12
_LONGEST = 200
# The value of such a parameter picks a program, so each value is a pattern of its own.
_ROUTING = re.compile(
    r"act(?:ion)?|cmd|controller|do|format|layout|mod(?:e|ule)?|op(?:tion)?|r|route|task|view"
)
_IDENTIFYING = re.compile(r"(?:.*[-_]|[a-z]{0,8})id|[fpt]|article|item|name|product|sku|slug|title")
_PAGING_OR_LANGUAGE = re.compile(
    r"(?:.*[-_])?(?:page[ds]?|pg|p|start|offset|cursor|after|seite|lang(?:uage)?|hl|locale)"
)
_NUMBER = re.compile(r"\d+")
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
        return bool(self.names) and all(_IDENTIFYING.fullmatch(name.lower()) for name in self.names)

    @property
    def is_linear(self) -> bool:
        """Tell whether a new URL of this pattern is always worth a look.

        Folders do not multiply as queries do, and any next page or translation may be real.
        """
        names = [name.partition("=")[0].lower() for name in self.names]
        return not names or (len(names) == 1 and bool(_PAGING_OR_LANGUAGE.fullmatch(names[0])))


@lru_cache(maxsize=4096)
def patterns_of(url: str) -> tuple[Pattern, ...]:
    """Return the URL's patterns, the narrowest first."""
    site, (path, _, query) = site_of(url), target_of(url).partition("?")
    if len(path) > _LONGEST:
        return ()
    if query:
        names = tuple(sorted({_name_of(pair) for pair in query.split("&") if pair}))[:_MOST_NAMES]
        # Across paths, ?tab=overview says nothing about ?tab=specs.
        is_a_word = len(names) == 1 and query.partition("=")[2].isalpha() and len(query) < 60
        anywhere = Pattern(site, ANY_PATH, (query,) if is_a_word else names)
        return (Pattern(site, path, names), anywhere) if names else ()
    folder, _, last = path.rstrip("/").rpartition("/")
    if not folder:
        return ()
    last = last if last.isdigit() else _NUMBER.sub("*", last)
    return Pattern(site, f"{folder}/*"), Pattern(site, f"/*/{last}")


def _name_of(pair: str) -> str:
    name, _, value = pair.partition("=")
    if _ROUTING.fullmatch(name.lower()) and value[:1].isalpha():
        return pair[:60]
    return _INDEX.sub("[]", name)[:40]


def choices_in(url: str) -> set[tuple[str, str]]:
    """Return each name of the query with each of the values that it lists."""
    pairs = (pair.partition("=") for pair in url.partition("?")[2].split("&") if pair)
    return {(name, word) for name, _, value in pairs for word in SEPARATOR.split(value)}
