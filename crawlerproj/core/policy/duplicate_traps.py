"""Detects one page that is served under endless URLs.

The usual causes are a soft 404 with relative links, and a session token that is not recognised as
one.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from crawlerproj.core.model.outcome import Verdict
from crawlerproj.core.policy.traps import trap
from crawlerproj.core.policy.urls import origin_of, target_of

_MIRRORED_COPIES = 3
# This limit is higher because a gallery's pages can have the same text and random ids.
_TOKEN_COPIES = 20
_MOST_REMEMBERED = 50_000
_TOKEN = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![a-z0-9%])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z0-9]{16,}"
    r"|(?<==)1\d{9}(?:\d{3})?(?!\d)",
    re.IGNORECASE,
)


_TOKEN_PARAMETER = re.compile(r"[?&;]([^=&]*)=\*")
# Times such as "Generated in 0.012 s" differ between copies of one page, so they are ignored.
_CLOCK = re.compile(r"\d+:\d\d:\d\d|\d+\.\d{3,}|\d+(?:\.\d+)? ?ms\b")


class DuplicateTraps:
    """Counts copies of a page within this process.

    A page is counted only if its links would lead to more copies.
    """

    def __init__(self) -> None:
        self._seen: Counter[int] = Counter()

    def verdict_on(self, url: str, links: Sequence[str], text: Callable[[], str]) -> Verdict | None:
        origin, target = origin_of(url), target_of(url)
        path = target.partition("?")[0]
        if _links_into_itself(origin + path, links):
            # A page that says "/a/b/ was not found" is the same page at /a/c/.
            words = text().replace(path, "").replace(unquote(path), "")
            if self._count(origin, words) > _MIRRORED_COPIES:
                cause = "is one page under ever deeper paths (a soft 404 with relative links)"
                return trap(url, "/*", cause)
        elif len(target) > 12 and _TOKEN.search(target):
            masked = _TOKEN.sub("*", target)
            renews = _renews_its_token(url, masked, links)
            if renews and self._count(origin + masked, text()) > _TOKEN_COPIES:
                return trap(url, masked, "is one page under ever new tokens")
        return None

    @staticmethod
    def reads_text(url: str, links: Sequence[str]) -> bool:
        """Tell whether `verdict_on` needs the page's text. Without that it finds no trap."""
        target = target_of(url)
        if _links_into_itself(origin_of(url) + target.partition("?")[0], links):
            return True
        has_a_token = len(target) > 12 and _TOKEN.search(target) is not None
        return has_a_token and _renews_its_token(url, _TOKEN.sub("*", target), links)

    @staticmethod
    def may_count(url: str, links: Sequence[str]) -> bool:
        page = url.partition("?")[0]
        return _links_into_itself(page, links) or bool(_TOKEN.search(target_of(url)))

    def _count(self, place: str, text: str) -> int:
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        self._seen[key := hash((place, _CLOCK.sub("", text)))] += 1
        return self._seen[key]


def _renews_its_token(url: str, masked: str, links: Sequence[str]) -> bool:
    """Tell whether the page's links carry a fresh token.

    Such a link leads to the same page under another token, or to any page with the same token
    parameter.
    """
    origin, parameters = origin_of(url), set(_TOKEN_PARAMETER.findall(masked))
    others = (_TOKEN.sub("*", target_of(u)) for u in links if u != url and u.startswith(origin))
    return any(
        other == masked or parameters.intersection(_TOKEN_PARAMETER.findall(other))
        for other in others
    )


def _links_into_itself(page: str, links: Sequence[str]) -> bool:
    """Tell whether a link repeats the end of the page's path, as href="shop/" does on /shop/.

    Such a link is longer than the page's URL, but has no new segment.
    """
    segments = page.split("/")
    if len(segments) < 5:
        return False
    ending = "/" + "/".join(segments[-1:] if segments[-1] else segments[-2:])
    paths = (link.partition("?")[0] for link in links if ending in link)
    return any(
        len(path) > len(page) and path.endswith(ending) and set(path.split("/")) == set(segments)
        for path in paths
    )
