"""Resolves the hrefs of one page."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from urllib.parse import quote

from crawlerproj.core.policy.urls import normalize, origin_of

# One MongoDB document has to hold a page's images, its stored links and those of a later visit.
MOST_LINKS = 100_000
MOST_LINK_BYTES = 4_000_000

_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_SPACE = "".join(map(chr, range(0x21)))
_LONGEST_CACHED = 300
_PLAIN_ORIGIN = re.compile(r"(https?://[a-z\d.:-]++)/(?:[\w~-]|$)", re.ASCII)
# The URL standard leaves a path of this form unchanged.
_PLAIN_PATH = re.compile(r"(?>/?[\w~-][\w.~-]*+)++/?", re.ASCII)


def resolve_links(hrefs: Iterable[str], base: str, charset: str) -> list[str]:
    """Return the distinct http(s) URLs that `hrefs` lead to, in page order."""
    origin = origin_of(base)
    folder = base.partition("?")[0].rpartition("/")[0] + "/"
    links: dict[str, None] = {}
    room = MOST_LINK_BYTES
    for written in dict.fromkeys([href.partition("#")[0] for href in hrefs]):
        href = written.lstrip(_SPACE)
        if not href.isascii():
            href = _query_in_charset(href, charset)
        # The cache key holds only the part of the base that matters, so pages share entries.
        if absolute := _PLAIN_ORIGIN.match(href):
            context, href = absolute[1], href[absolute.end(1) :]
        elif href.startswith(("/", "http://", "https://")):
            context = origin
        elif not href or href[0] == "?" or ":" in href:
            context = base
        else:
            context = folder
        short = len(href) + len(context) < _LONGEST_CACHED
        url = (_cached if short else normalize)(href, context)
        if url is not None:
            room -= len(url)
            if room < 0 or len(links) == MOST_LINKS:
                break
            links[url] = None
    return list(links)


@lru_cache(maxsize=30_000)
def _cached(href: str, context: str) -> str | None:
    """Resolve a link. Plain paths skip the URL parser, since a large site overflows any cache."""
    is_origin = context.count("/") == 2
    if not _PLAIN_PATH.fullmatch(href) or is_origin != (href[0] == "/"):
        return normalize(href, context)
    start = _cached("/" if is_origin else "./", context)
    return start and start + href.removeprefix("/")


def links_within_limits(links: Sequence[str]) -> list[str]:
    """Return as many of the first links as one page may store."""
    sizes = list(accumulate(map(len, links[:MOST_LINKS])))
    return list(links[: bisect_right(sizes, MOST_LINK_BYTES)])


def _query_in_charset(href: str, charset: str) -> str:
    """Browsers send a query in the page's charset, but a path always in UTF-8."""
    path, mark, query = href.partition("?")
    if charset.startswith("utf"):
        return href

    def escape(found: re.Match[str]) -> str:
        return quote(found[0].encode(charset, "xmlcharrefreplace"), safe="")

    return path + mark + _NON_ASCII.sub(escape, query)
