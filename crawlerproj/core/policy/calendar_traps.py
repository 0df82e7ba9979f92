"""Detects chains of pages that differ only in numbers and dates, such as an empty calendar.

A page's *template hash* is a digest of its content without numbers and dates. A link to a similar
URL carries a *trap state*: the length of the streak of pages that showed nothing new, and the
latest template hashes. A dated URL keeps more hashes, because a calendar has several views and may
name its months in any language.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import unquote

from crawlerproj.core.policy.urls import origin_of, target_of

LONGEST_STREAK = 50
_REPETITIVE_AFTER = 20
_ALLOWANCE = 2 * LONGEST_STREAK + 10  # This is enough for one chain in both directions.
_SAMPLE_EVERY = 4
_VARIED_WITHIN = 3
_STREAK_THAT_NARROWS = 2
_HASHES_KEPT = 2
_HASHES_KEPT_IF_DATED = 16
_MOST_REMEMBERED = 50_000

_DATE_WORDS = frozenset(
    """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun
    st nd rd th am pm
    januar februar märz mai juni juli oktober dezember
    montag dienstag mittwoch donnerstag freitag samstag sonntag
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    lundi mardi mercredi jeudi vendredi samedi dimanche
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    lunes martes miércoles jueves viernes sábado domingo
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    januari februari maart mei augustus
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(
    r"(%[0-9A-F]{2})|(?:(?<=[=/])-)?\d+"
    r"|(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])",
    re.IGNORECASE,
)
_DATED = re.compile(
    r"(?<!\d)(?:19|20|21)\d\d(?:[-/_.]\d\d?|[01]\d(?:[0-3]\d)?)(?!\d)"
    r"|[?&]yr?=(?:19|20|21)\d\d(?!\d)"
    r"|(?<![a-z])(?:cal|[ck]alend[a-z]+|date|day|week|month|year)(?![a-z]).*\d",
    re.IGNORECASE,
)


@lru_cache(maxsize=20_000)
def shape_of(url: str) -> str:
    """Return the URL with each number and month name replaced by *."""
    return origin_of(url) + _NUMBER.sub(lambda found: found[1] or "*", target_of(url))


def template_hash_of(url: str, links: Sequence[str], text: Callable[[], str]) -> str | None:
    """Return a hash of the page's words and links, without numbers and dates.

    Return None, and never call `text`, if the URL has no date and the page links to no similar URL,
    because such a page cannot be part of a chain.
    """
    similar, dated = set(_similar_links(url, links)), _is_dated(url)
    if not (similar or dated):
        return None
    words = [word for word in _WORD.findall(text().lower()) if word not in _DATE_WORDS]
    origin, target = origin_of(url), unquote(target_of(url))

    def is_an_item(link: str) -> bool:
        """Tell whether a link keeps its numbers in the hash.

        A list that links to /item/17 and /item/18 shows something new.
        """
        return link.startswith(origin) and link not in similar and target not in unquote(link)

    others = {link if not dated and is_an_item(link) else shape_of(link) for link in links}
    return blake2b(" ".join([*words, *sorted(others)]).encode(), digest_size=3).hexdigest()


def streak_of(trap_state: str) -> int:
    return int(trap_state.partition(".")[0] or 0)


class CalendarTraps:
    """Computes the trap state that a page passes to its links.

    It also learns, within this process, which of a calendar's other views have any content.
    """

    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()
        self._alike_in_a_row: defaultdict[str, int] = defaultdict(int)
        self._chained_alike: defaultdict[str, int] = defaultdict(int)

    def trap_states_from(
        self, url: str, links: Sequence[str], trap_state: str, template_hash: str
    ) -> dict[str, str | None]:
        """Return the trap state for each link to a similar URL, or None for a link to drop."""
        shape, similar, recent = (
            shape_of(url),
            _similar_links(url, links),
            trap_state.split(".")[1:],
        )
        self._learn(shape, template_hash)
        views = {
            link: self._alike_in_a_row.get(shape_of(link))
            for link in similar
            if shape_of(link) != shape
        }
        varied = any(count is not None and count < _VARIED_WITHIN for count in views.values())
        step = self._step(url, is_chained=len(views) < len(similar))
        streak = streak_of(trap_state)
        if template_hash in recent and not varied:
            # The last page of a chain is found by its streak, so no step may pass over that.
            streak = max(streak + 1, min(streak + step, LONGEST_STREAK - 1))
        else:
            streak //= 2
        kept = _HASHES_KEPT_IF_DATED if _is_dated(url) else _HASHES_KEPT
        recent = [*(other for other in recent if other != template_hash), template_hash][-kept:]
        trap_states: dict[str, str | None] = dict.fromkeys(
            similar, ".".join([str(streak), *recent])
        )
        if streak >= _STREAK_THAT_NARROWS and len(views) < len(similar):
            repetitive = [
                link for link, count in views.items() if (count or 0) >= _REPETITIVE_AFTER
            ]
            # An occasional sample shows whether the repetitive views have gained content.
            samples = 0 if streak % _SAMPLE_EVERY else 1
            trap_states |= dict.fromkeys(repetitive[samples:])
        return trap_states

    def _step(self, url: str, *, is_chained: bool) -> int:
        """Return how much a page adds to its streak.

        Views that link to each other start ever more chains, so those share one allowance.
        """
        origin = origin_of(url)
        if not (is_chained and _is_dated(url)):
            return 1
        is_alike = self._alike_in_a_row.get(shape_of(url))
        count = self._chained_alike[origin] = self._chained_alike[origin] + 1 if is_alike else 0
        return 1 + max(count - _ALLOWANCE, 0)

    def _learn(self, shape: str, template_hash: str) -> None:
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
            self._alike_in_a_row.clear()
        if (shape, template_hash) in self._seen:
            self._alike_in_a_row[shape] += 1
        elif shape in self._alike_in_a_row or (shape, "") in self._seen:
            self._alike_in_a_row[shape] = 0
        self._seen |= {(shape, template_hash), (shape, "")}


def _is_dated(url: str) -> bool:
    return bool(_DATED.search(url, url.index("/", 8)))


def _similar_links(url: str, links: Sequence[str]) -> list[str]:
    if (shape := shape_of(url)) == url:
        return []
    origin, dated = origin_of(url), _is_dated(url)
    # Most links differ before the first number or after the last. They are spared `shape_of`, since
    # a large site has too many shapes to cache.
    stem, ending = shape.partition("*")[0], shape.rpartition("*")[2]
    return [
        link
        for link in links
        if link != url
        and link.startswith(origin)
        and (
            (link.startswith(stem) and link.endswith(ending) and shape_of(link) == shape)
            or (dated and _is_dated(link))
        )
    ]
