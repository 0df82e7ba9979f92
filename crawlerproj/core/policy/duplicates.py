"""Decides whether one stored page is a copy of another, and which URL stands for both."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from crawlerproj.core.policy.url_patterns import patterns_of
from crawlerproj.core.policy.urls import site_without_www, target_of

_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|[^\W\u3040-\u9fff\u0e00-\u0e7f]+|[$€£¥₹₩₽%+#]")
_PRINT_VIEW = re.compile(
    r"(?<![a-z])(?:print(?:able|view|er-?friendly)?|amp|druck(?:en|ansicht)?|imprim[ei]r|stampa)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_TITLE_PART = re.compile(r" [-|\u2013\u2014] ")
# These are a trail of breadcrumbs, and a count of visits.
_INCIDENTAL = re.compile(
    r"(?:[^\d/>\u203a\u00bb]+ [/>\u203a\u00bb] ){2,}[^/>]+"
    r"|(?:hits|views|zugriffe|visitas): [\d.,]+|[\d.,]+ views",
    re.IGNORECASE,
)
_FEWEST_WORDS = 8
_MOST_ADDED_WORDS = 12
_MOST_WORDS_OF_A_FILTER = 3
_MOST_NEW_IN_A_VARIANT = 0.2
_MOST_NEW_ELSEWHERE = 0.05
_LONGEST_COMPARED = 200_000


@dataclass
class Candidate:
    """A stored page, as far as it matters for finding duplicates."""

    url: str
    title: str
    text: str
    hash: str
    data: str  # This is a digest of its entities, and empty if it has none.
    canonical: str | None  # The page names this other URL as the one to use.
    is_list: bool
    is_start: bool
    duplicate_of: str | None = None

    @property
    def rank(self) -> tuple[object, ...]:
        """Return a key that sorts the URL which should stand for its copies first."""
        url, is_view = self.url, _is_a_print_view(self.url)
        plain = (not self.is_start, is_view, "?" in url, not url.startswith("https:"))
        return self.canonical is not None, *plain, len(url), url != url.lower(), url

    @cached_property
    def lines(self) -> list[str]:
        """Return the text without what depends on the way to the page or on its visitors."""
        lines = (line for line in self.text.split("\n") if line)
        return [line for line in lines if len(line) > 100 or not _INCIDENTAL.fullmatch(line)]

    @cached_property
    def digest(self) -> str:
        if len(self.text.split(None, _FEWEST_WORDS)) < _FEWEST_WORDS and len(self.text) < 50:
            return self.hash  # So little text says nothing about the rest of the page.
        return _digest(self.title, *self.lines)

    @cached_property
    def keys(self) -> list[str]:
        """Return the keys under which this page and its likely copies find each other."""
        site = site_without_www(self.url)
        longest = max(self.lines, key=len, default="")
        near = [(longest,), (longest, self.title)] if len(longest) > 40 else [(_path(self.url),)]
        return [_digest(site, *parts) for parts in [(self.digest,), *near]]

    @cached_property
    def words(self) -> list[str]:
        return _WORD.findall("\n".join(self.lines)[:_LONGEST_COMPARED].lower())


def is_copy(page: Candidate, original: Candidate) -> bool:
    """Tell whether the two say the same, though the site does not declare it."""
    if page.data not in ("", original.data):
        return False
    # The owner has asked for each start URL by name.
    if page.is_start and page.hash != original.hash and _name(page.url) != _name(original.url):
        return False
    if page.digest == original.digest:
        return True
    is_view = _is_a_view_of(page, original)
    is_related = page.title == original.title and _name(page.url) == _name(original.url)
    if not (is_view or is_related) or _is_too_long(page):
        return False
    ours, theirs = Counter(page.words), Counter(original.words)
    added, dropped = ours - theirs, theirs - ours
    # A word that stands in place of another, such as a size or a town, makes a different page.
    if (added and dropped and not is_view) or len(page.words) < _FEWEST_WORDS:
        return False
    if not (added or dropped or is_view):
        return _path(page.url) == _path(original.url)  # Only a list is the same in another order.
    if not is_view and _has_a_number(added):
        return False
    return max(added.total(), dropped.total()) <= min(_MOST_ADDED_WORDS, ours.total() / 4)


def agrees_with_canonical(page: Candidate, canonical: Candidate) -> bool:
    """Tell whether the page says little that its canonical does not. Sites often get it wrong."""
    if page.data not in ("", canonical.data):
        return False
    if page.digest == canonical.digest:
        return True
    # A list's filters may be written into its path.
    is_below = canonical.is_list and page.url.startswith(_path(canonical.url) + "/")
    is_filtered = is_below and page.title == canonical.title and target_of(canonical.url) != "/"
    same_path = is_filtered or _path(page.url) == _path(canonical.url)
    if _is_too_long(page) or not (page.words or same_path):
        return False
    ours, theirs = Counter(page.words), Counter(canonical.words)
    added, dropped = (ours - theirs).total(), (theirs - ours).total()
    is_view, is_list = _is_a_view_of(page, canonical), page.is_list or canonical.is_list
    # Another price or size makes another page. A filter's page also lacks many of the items.
    swaps_a_number = _has_a_number(ours - theirs) and _has_a_number(theirs - ours)
    if swaps_a_number and dropped <= 2 * added and not (is_list or is_view):
        return False
    names_a_page = any(pattern.may_name_pages for pattern in patterns_of(page.url))
    if same_path and page.title == canonical.title and not names_a_page:
        of_a_filter = _MOST_WORDS_OF_A_FILTER if is_list else 0
        return added <= max(_MOST_NEW_IN_A_VARIANT * len(page.words), of_a_filter)
    # A front page may quote a whole post, which is then still a page of its own.
    if not same_path and (canonical.is_list or 3 * len(page.words) < 2 * len(canonical.words)):
        return False
    if (is_view or not dropped) and added <= min(_MOST_ADDED_WORDS, len(page.words) / 4):
        return True
    if added and page.title != canonical.title and not is_view:
        return False
    triples = _triples(page.words)
    return len(triples - _triples(canonical.words)) <= _MOST_NEW_ELSEWHERE * len(triples)


def _is_too_long(page: Candidate) -> bool:
    return len(page.text) > _LONGEST_COMPARED


def _is_a_print_view(url: str) -> bool:
    path, _, query = target_of(url).partition("?")
    segments = path.strip("/").split("/")
    return bool(_PRINT_VIEW.search(query)) or any(map(_PRINT_VIEW.fullmatch, segments))


def _is_a_view_of(page: Candidate, original: Candidate) -> bool:
    shorter, longer = sorted((page.title, original.title), key=len)
    same_subject = _TITLE_PART.split(shorter)[0].strip() in longer
    return same_subject and _is_a_print_view(page.url) and not _is_a_print_view(original.url)


def _has_a_number(words: Counter[str]) -> bool:
    return any(word.isdigit() for word in words)


def _name(url: str) -> str:
    return _path(url).rpartition("/")[2].lower()


def _path(url: str) -> str:
    return url.partition("?")[0].rstrip("/")


def _triples(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}


def _digest(*parts: str) -> str:
    return blake2b("\n".join(parts).encode(errors="replace"), digest_size=9).hexdigest()
