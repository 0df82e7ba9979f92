"""Tells whether a page adds anything to what this process has read of an execution."""

import re
from collections.abc import Callable

from crawlerproj.core.model.page import Content, Worth
from crawlerproj.core.policy.path_filters import offers_refinements
from crawlerproj.core.policy.url_patterns import choices_in
from crawlerproj.core.policy.urls import site_without_www

_MOST_REMEMBERED = 200_000
_MOST_PIECES = 20_000
# A filter's page says what was chosen and how many results there are.
_MOST_NEW_IN_A_FILTER = 120
_MOST_NUMBERS_IN_A_FILTER = 3
_MOST_NEW_IN_A_VARIANT = 40
_FEWEST_CHOICES = 3
_MOST_VARIANTS = 300
_NUMBER = re.compile(r"\d[\d.,]*")


class Novelty:
    def __init__(self) -> None:
        self._seen: set[int] = set()

    def worth_of(
        self,
        url: str,
        content: Content,
        pieces: Callable[[], list[str]],
        *,
        noindex: bool,
        has_a_bare_page: bool,
    ) -> Worth:
        """Judge a page and remember it. Only pages that have or are variants cost their text."""
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        same_source = content.outline_hash is not None and self._repeats(content.outline_hash)
        if not has_variants(url, content):
            return Worth.NOTHING if noindex else Worth.PAGE
        path, _, query = url.partition("?")
        variants = [link for link in content.links if link.startswith(f"{path}?")]
        defers = content.canonical_url not in (None, url)
        elsewhere = frozenset(content.links).difference(variants, [path])
        redundant = Worth.NOTHING if self._repeats(elsewhere) or not query else Worth.SELECTION
        if noindex or same_source:
            return redundant if noindex else Worth.NOTHING
        whole = "\n".join(text := pieces())
        novel = [piece for piece in text[:_MOST_PIECES] if not self._repeats(piece)]
        new = sum(map(len, novel + text[_MOST_PIECES:]))
        is_terse = new <= _MOST_NEW_IN_A_FILTER and (
            len(_NUMBER.findall(" ".join(novel))) <= _MOST_NUMBERS_IN_A_FILTER
        )
        same_title = self._repeats(("title", content.title))
        knows_the_path = self._repeats(("path", path))
        if self._repeats((content.title, whole)):
            return redundant
        if query and is_terse and _offers_filters(url, variants):
            return redundant
        if is_terse and offers_refinements(url, content.links):
            return Worth.SELECTION
        if defers and same_title and new <= _MOST_NEW_IN_A_VARIANT and new * 10 <= len(whole):
            return redundant
        # The page that this one may be a variant of was perhaps not read, or not remembered.
        unread = (defers and not same_title) or (query and has_a_bare_page and not knows_the_path)
        return Worth.UNKNOWN if unread else Worth.PAGE

    def _repeats(self, value: object) -> bool:
        if (key := hash(value)) in self._seen:
            return True
        self._seen.add(key)
        return False


def has_variants(url: str, content: Content) -> bool:
    """Tell whether the page is a variant or has some, so that its text has to be read."""
    canonical = content.canonical_url or url
    # A copy of another site's page, as on a mirror, says nothing about this site's own URLs.
    if "?" in url or (canonical != url and site_without_www(canonical) == site_without_www(url)):
        return True
    prefix = url + "?"
    has_a_query = any(link.startswith(prefix) for link in content.links)
    return has_a_query or offers_refinements(url, content.links)


def _offers_filters(url: str, variants: list[str]) -> bool:
    """Tell whether a page offers its own choices with one more, or with any of them replaced."""
    own, refined, replaced = choices_in(url), 0, set[str]()
    for others in map(choices_in, variants[:_MOST_VARIANTS]):
        refined += others > own
        if len(others) == len(own) and len(gone := own - others) == 1:
            replaced |= {name for name, _ in gone}
    return refined >= _FEWEST_CHOICES or len(replaced) >= _FEWEST_CHOICES
