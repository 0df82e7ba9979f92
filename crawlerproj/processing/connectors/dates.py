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
_TIME = re.compile(
    r"(?:T|,? (?:at |um |à |- )?)(?P<hour>\d\d?)(?=:\d\d| ?[ap]\.?m\b)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<offset>(?:(?<=:\d\d:\d\d)|(?<=\.\d{3})|(?<=:\d\d:\d\d ))[+-]\d\d:?\d\d)"
    r"| ?(?P<utc>Z|UTC|GMT)(?![\w+-]))?",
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
    if len(found) > 1:
        raise ValueError("holds several dates: pick one with regex")
    day, month = int(found[0]["day"]), _month(found[0])
    if "either_way" in found[0].groupdict():
        if day != month and max(day, month) <= 12:
            raise ValueError('is ambiguous: set a format, such as "%d/%m/%Y"')
        day, month = max(day, month), min(day, month)
    written = f"{found[0]['year']}-{month:02}-{day:02}"
    if time := _TIME.match(text, found[0].end()):
        hour = int(time["hour"])
        if time["half"]:
            hour = hour % 12 + (12 if time["half"].lower() == "p" else 0)
        clock = f"{hour:02}:{time['minute'] or '00'}:{time['second'] or '00'}"
        return _checked(
            f"{written}T{clock}{'Z' if time['utc'] else time['offset'] or ''}", datetime
        )
    return _checked(written, date)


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
