"""Recognises a line that shows the time or the date at which the page was fetched."""

import re
from datetime import datetime, timedelta

_LONGEST_LINE = 120
_CURRENT_TIME = re.compile(
    r"(?:it is currently|the time now is|(?:current|server) (?:date and )?time(?: is|:)"
    r"|aktuelle zeit:|es ist jetzt) (?:[\w,./-]+ ){0,5}\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_CLOCK = re.compile(r"(?<!\d)\d\d?:(\d\d):(\d\d)")
_SMALLEST_ZONE_S = 900
_CLOCK_TOLERANCE_S = 15
_ONLY_A_DATE = re.compile(
    r"(?:today(?: is|:) )?(?:\w+, |\w+(?:day|tag|di|dag) )?"
    r"(?:\d\d?(?:\.|st|nd|rd|th)? (?:de )?\w+\.?,? (?:de )?\d{4}"
    r"|\w+\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
    r"|\d{1,4}[-./年]\d\d?[-./月]\d{1,4}日?)",
    re.IGNORECASE,
)
_ZONE_HOURS = (-12, 0, 14)


def without_current_time(line: str) -> str:
    return _CURRENT_TIME.sub("#", line) if ":" in line and len(line) <= _LONGEST_LINE else line


def is_a_clock(before: str, before_at: datetime, after: str, after_at: datetime) -> bool:
    """Tell whether two versions of a line each show the time of their fetch, in any time zone."""
    return (
        _shows_time(before, before_at)
        and _shows_time(after, after_at)
        and _DIGITS.sub("", before) == _DIGITS.sub("", after)
    )


def is_todays_date(before: str, before_at: datetime, after: str, after_at: datetime) -> bool:
    """Tell whether two versions of a line are each only the date of their fetch."""
    return _shows_date(before, before_at) and _shows_date(after, after_at)


def _shows_time(line: str, moment: datetime) -> bool:
    found = _CLOCK.search(line) if len(line) <= _LONGEST_LINE else None
    if not found:
        return False
    behind = moment.timestamp() - 60 * int(found[1]) - int(found[2])
    return (behind + _CLOCK_TOLERANCE_S) % _SMALLEST_ZONE_S <= 2 * _CLOCK_TOLERANCE_S


def _shows_date(line: str, moment: datetime) -> bool:
    """Compare the numbers only, since the month's name may be in any language."""
    if len(line) > _LONGEST_LINE or not _ONLY_A_DATE.fullmatch(line):
        return False
    numbers = sorted(map(int, _DIGITS.findall(line)))
    days = (moment + timedelta(hours=hours) for hours in _ZONE_HOURS)
    return any(numbers in ([d.day, d.year], sorted([d.day, d.month, d.year])) for d in days)
