"""Finds the numbers on a page that move by themselves: counters, ages and timings."""

import re
from datetime import datetime

COUNTER_ELEMENTS = (
    ".views, .hits, .visits, [class*=view-count], [class*=views-count], [class*=viewcount i], "
    "[class*=post-views], [class*=hit-count], [class*=visitor-count], [id*=visitor-count], "
    "[class*=like-count], [class*=share-count], [class*=countdown], [id*=countdown]"
)
_LONGEST_LINE = 120  # In a longer line, such a number is part of what the author says.
_NUMBER = r"\d[\d,.']*+[km]?"
_COUNTED = (
    r"(?:page ?)?views?|visits|visitors|hits|reads|likes?|downloads|comments?|aufrufe|besucher"
    r"|zugriffe|vues|visites|visiteurs|visitas|vistas|visualizaciones|visualizzazioni"
    r"|visualizações|weergaven|wyświetle\w+|просмотр\w*"
)
_UNIT = (
    r"(?:s|secs?|seconds?|m|mins?|minut\w+|h|hours?|days?|weeks?|months?|sekunden?|stunden?"
    r"|tagen?|wochen?|secondes?|heures?|jours?|segundos?|horas?|días?)\b"
)
_MOVING = re.compile(
    rf"{_NUMBER} ?(?:{_COUNTED})\b|\b(?:{_COUNTED}) ?: ?{_NUMBER}"
    rf"|\b(?:viewed|read|visited|accessed|seen) {_NUMBER} times?"
    rf"|\bvisitor (?:number |no\.? ?|#)?{_NUMBER}"
    rf"|{_NUMBER} (?:\w+ ){{1,3}}(?:online|viewing|watching|looking at)\b"
    rf"|\b(?:\d+|an?) ?{_UNIT} ago\b|\b(?:vor|il y a|hace) \d+ {_UNIT}|\bjust now\b"
    rf"|\b(?:generated|rendered|served|loaded) (?:in {_NUMBER}.*|(?:at|on)\b.*\d:\d\d:\d\d.*)"
    r"|(?:©|\(c\)|copyright)[ ©]*(?:\d{4} ?[-\u2013] ?)?\d{4}",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_CLOCK = re.compile(r"(?<!\d)\d\d?:(\d\d):(\d\d)")
_SMALLEST_ZONE_S = 900
_CLOCK_TOLERANCE_S = 15


def without_counters(line: str) -> str:
    return _MOVING.sub("#", line) if len(line) <= _LONGEST_LINE else line


def is_a_clock(before: str, before_at: datetime, after: str, after_at: datetime) -> bool:
    """Tell whether two versions of a line each show the time of their fetch, in any time zone."""
    return (
        _shows(before, before_at)
        and _shows(after, after_at)
        and _DIGITS.sub("", before) == _DIGITS.sub("", after)
    )


def _shows(line: str, moment: datetime) -> bool:
    found = _CLOCK.search(line) if len(line) <= _LONGEST_LINE else None
    if not found:
        return False
    behind = moment.timestamp() - 60 * int(found[1]) - int(found[2])
    return (behind + _CLOCK_TOLERANCE_S) % _SMALLEST_ZONE_S <= 2 * _CLOCK_TOLERANCE_S
