"""Converts dates as sites write them to ISO 8601, and raises ValueError for ambiguous ones.

dateparser is not used: it guesses two-digit years, and can take seconds on one crawled value.
"""

import re
from datetime import date, datetime

# The names are English, German, French, Spanish, Italian, Dutch and Portuguese.
_MONTHS = (
    "january januar jänner janvier enero gennaio januari janeiro",
    "february februar février febrero febbraio februari fevereiro",
    "march märz mars marzo maart março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_NAME = r"(?P<month>[^\W\d]{3,10})\.?"
_YEAR = r"(?P<year>\d{4})"
_LAYOUTS = [
    re.compile(rf"(?<!\d){layout}(?!\d)", re.IGNORECASE)
    for layout in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"(?P<day>\d\d?)(?P<either_way>[-/])(?P<month>\d\d?)[-/]{_YEAR}",
        rf"{_DAY}[ -](?:of |de )?{_NAME},?[ -](?:de )?{_YEAR}",
        rf"\b{_NAME} {_DAY},? {_YEAR}",
    )
]
_TO = r"(?:[-\u2010-\u2015~\uff5e]|\b(?:to|till?|until|through|thru|bis|au?|à|al|tot|t/m)\b)"
_AND = r"(?:[,&+/]|\b(?:and|or|und|et|y|e|en)\b)"
# These find another day, which shares the date's month or year.
_DAY_BEFORE = re.compile(
    rf"(?<![\w:.]){_DAY}(?:[./]\d\d?\.?)? ?(?:{_TO}|{_AND}) ?(?:[^\W\d]+[.,]* ){{0,2}}$",
    re.IGNORECASE,
)
_DAY_AFTER = re.compile(rf" ?(?:{_TO}|/) ?(?:\d\d?[-/月])?\d\d?(?:日|$)")
_DAYS_WITH_MONTH = [
    re.compile(layout, re.IGNORECASE)
    for layout in (rf"(?<![\w:.]){_DAY} (?:of |de )?{_NAME}", rf"\b{_NAME} {_DAY}(?![\w:])")
]
_HALF = r"(?: ?[ap]\.?m\b\.?|[ap]\b)"
_TIME = re.compile(
    rf"(?:T|,? (?:at |from |um |à |[-\u2013\u2014|@·] )?)(?P<hour>\d\d?)"
    rf"(?=:\d\d|h\d\d|(?:\.\d\d)?(?: ?{_TO} ?\d\d?(?:[:.]\d\d)?)?(?:{_HALF}| Uhr))"
    r"(?:[:.h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
    rf"(?P<half>{_HALF})?"
    # Without seconds or a space before it, "-05:00" is rather the end of a period.
    r"(?:(?:(?(second)|(?= -\d|-0\d{3}))(?= ?-\d\d:?\d\d(?![\d:]| ?[ap]\.?m\b)))"
    rf"|(?P<period> ?(?:{_TO}|{_AND}(?<!\+)) ?"
    r"(?:(?P<end>\d\d?)(?:[:.h](?P<end_minute>\d\d))?(?::\d\d)?"
    rf"(?P<end_half>{_HALF})?|(?P<late>midnight|late)))?)"
    r"(?: ?\(?(?P<utc>Z|UTC|GMT)(?!\w))?"
    r"(?: ?(?P<offset>[+\u2212-](?(utc)\d\d?|\d\d))(?::?(?P<offset_minute>\d\d))?"
    r"(?![\w:]|(?<=\D\d\d)(?<!:\d\d) [a-z]))?",
    re.IGNORECASE,
)


def iso_date(text: str, layout: str | None = None) -> str:
    """Return the date in ISO 8601, with the time of day if one follows it."""
    text = " ".join(text[:1000].split())
    if layout:
        try:
            moment = datetime.strptime(text, layout)  # noqa: DTZ007
        except ValueError:
            raise ValueError(f"is no date with format = {layout!r}") from None
        return (moment if re.search("%[HIXc]", layout) else moment.date()).isoformat()
    if re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.Z+-]+", text):
        return _checked(text, datetime)
    found = [each for pattern in _LAYOUTS for each in pattern.finditer(text) if _month(each)]
    if not found:
        raise ValueError("is no date with a day, a month and a year of four digits")
    if len(found) > 1 or _has_another_day(found[0]):
        raise ValueError("holds several dates: pick one with regex")
    day, month = int(found[0]["day"]), _month(found[0])
    if "either_way" in found[0].groupdict():
        if day != month and max(day, month) <= 12:
            raise ValueError('is ambiguous: set a format, such as "%d/%m/%Y"')
        day, month = max(day, month), min(day, month)
    written = f"{found[0]['year']}-{month:02}-{day:02}"
    if time := _TIME.match(text, found[0].end()):
        return _checked(
            f"{written}T{_clock(time)}{_offset(time, found[0][0] == written)}", datetime
        )
    return _checked(written, date)


def _has_another_day(found: re.Match[str]) -> bool:
    """Return whether the date is part of a range or a list, such as "3-5 March 2027"."""
    before, after = found.string[: found.start()], found.string[found.end() :]
    if found.start("day") == found.start() and _DAY_BEFORE.search(before):
        return True
    if found.start("year") == found.start() and _DAY_AFTER.match(after):
        return True
    others = (each for layout in _DAYS_WITH_MONTH for each in layout.finditer(f"{before}|{after}"))
    return any(map(_month, others))


def _clock(time: re.Match[str]) -> str:
    """Return the time, or the start of a period. In "7-9pm", the end tells that 7 is pm too."""
    hour, minute = int(time["hour"]), int(time["minute"] or 0)
    if time["half"]:
        hour = _hour(hour, time["half"])
    elif time["end_half"] and 1 <= hour <= 12:
        end = 60 * _hour(int(time["end"]), time["end_half"]) + int(time["end_minute"] or 0)
        hour = min(hour % 12, hour % 12 + 12, key=lambda h: (end - 60 * h - minute - 1) % 1440)
    elif time["late"] and hour < 12:
        raise ValueError("is ambiguous: its time may be am or pm")
    return f"{hour:02}:{minute:02}:{time['second'] or '00'}"


def _hour(hour: int, half: str) -> int:
    return hour if hour > 12 else hour % 12 + (12 if "p" in half.lower() else 0)


def _offset(time: re.Match[str], is_iso: bool) -> str:
    if time["offset"]:
        sign = "+" if time["offset"][0] == "+" else "-"
        return f"{sign}{time['offset'][1:]:0>2}:{time['offset_minute'] or '00'}"
    if is_iso and re.fullmatch(r"-(?:0\d|1[01])(?::[03]0)?", time["period"] or ""):
        raise ValueError(
            "is ambiguous: it ends in a time zone or in a second time, so set a format"
        )
    return "Z" if time["utc"] else ""


def _checked(written: str, kind: type[date]) -> str:
    try:
        return kind.fromisoformat(written).isoformat()
    except ValueError:
        raise ValueError("is no date of the calendar") from None


def _month(found: re.Match[str]) -> int:
    """Return the month's number, or 0 if the word names no single month."""
    name = found["month"].lower()
    if name.isdecimal():
        return int(name)
    months = [n for n, names in enumerate(_MONTHS, 1) if f" {name}" in f" {names}"]
    return months[0] if len(months) == 1 else 0
