"""Chains of pages that differ only in numbers and dates, such as an empty calendar.

A page's *likeness* is a digest of all but those. A link to a page of the same kind carries a
*trail*: how long no page has shown anything new, and the latest likenesses. It keeps several,
because a calendar has several views.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from hashlib import blake2b

from crawlerproj.policy.urls import origin_of, target_of

LONGEST_STREAK = 50
# By then the days of a month are taken to be as empty as the month.
_STREAK_THAT_NARROWS = 6
_LIKENESSES_KEPT = 4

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
    r"|(?<![a-z])(?:cal|[ck]alend[a-z]+|date|day|week|month|year)(?![a-z]).*\d",
    re.IGNORECASE,
)


@lru_cache(maxsize=20_000)
def shape_of(url: str) -> str:
    """The URL with * for each number and month."""
    return origin_of(url) + _NUMBER.sub(lambda found: found[1] or "*", target_of(url))


def likeness_of(url: str, links: Sequence[str], text: Callable[[], str]) -> str | None:
    """None for a page that no chain can go through, whose text is then never read."""
    if not (kin := set(_kin_among(url, links))):
        return None
    words = [word for word in _WORD.findall(text().lower()) if word not in _DATE_WORDS]
    # Other links keep their numbers: a list of /item/17 and /item/18 shows something new.
    # So do those to a calendar's events, but not those that only pass on the page's own query.
    query = url.partition("?")[2]
    others = {
        shape_of(link) if link in kin or (query and link.endswith(query)) else link
        for link in links
    }
    return blake2b(" ".join([*words, *sorted(others)]).encode(), digest_size=4).hexdigest()


def trails_from(url: str, links: Sequence[str], trail: str, likeness: str) -> dict[str, str | None]:
    """The trail for each link that carries one, or None for a link that is not followed."""
    recent = trail.split(".")[1:]
    streak = streak_of(trail) + 1 if likeness in recent else streak_of(trail) // 2
    recent = [*(other for other in recent if other != likeness), likeness][-_LIKENESSES_KEPT:]
    onward = ".".join([str(streak), *recent])
    kin, shape = _kin_among(url, links), shape_of(url)
    narrow = streak >= _STREAK_THAT_NARROWS and any(shape_of(link) == shape for link in kin)
    return {link: None if narrow and shape_of(link) != shape else onward for link in kin}


def streak_of(trail: str) -> int:
    return int(trail.partition(".")[0] or 0)


def _kin_among(url: str, links: Sequence[str]) -> list[str]:
    if (shape := shape_of(url)) == url:
        return []
    origin = origin_of(url)
    dated = _DATED.search(url, len(origin))
    return [
        link
        for link in links
        if link != url
        and link.startswith(origin)
        and (shape_of(link) == shape or (dated and _DATED.search(link, len(origin))))
    ]
