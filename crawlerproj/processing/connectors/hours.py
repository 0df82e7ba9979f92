"""Converts opening hours to OpenStreetMap's syntax, and raises ValueError for ambiguous ones.

The libraries that are kept up read only that syntax, and not what people write.
"""

from dataclasses import dataclass
from itertools import groupby, pairwise

from crawlerproj.processing.connectors.hours_words import HOLIDAYS, Time, Token, tokens_of

_LONGEST = 2000
_NAMES = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su", "PH")
_STATES = {"closed": "closed", "appointment": '"by appointment"'}
_NOON, _DAY = 12 * 60, 24 * 60
_UNCLEAR = "does not say clearly which hours belong to which days"
_AM_OR_PM = "is ambiguous: a time may be am or pm"

_Spans = list[tuple[int, int]]
_Hours = _Spans | str


@dataclass(slots=True)
class _Part:
    """Some days, or else some hours, with the separator that came before."""

    separator: str
    days: list[int]
    hours: _Hours


def opening_hours(text: str) -> str:
    """Return the form `Mo-Fr 09:00-17:30; Su closed`. Days that the text omits are left out."""
    if len(text) > _LONGEST:
        raise ValueError("is too long for opening hours")
    parts = _parts(*tokens_of(text))
    if not any(part.days for part in parts) and [p.hours for p in parts] == [[(0, _DAY)]]:
        parts.append(_Part("", list(range(7)), []))
    if not any(part.days for part in parts) or all(part.days for part in parts):
        raise ValueError("is no opening hours, which need both days and times")
    week: dict[int, _Hours] = {}
    given_with: dict[int, set[int]] = {}
    for days, hours, separator in _rules(parts):
        for day in days:
            is_exception = set(days) < given_with.get(day, set())
            week[day] = _combined(week.get(day), hours, is_exception, separator)
            given_with.setdefault(day, set(days))
    rules = []
    for (written, _), run in groupby(range(8), lambda d: (_written(week.get(d)), d == HOLIDAYS)):
        first, *rest = run
        if written:
            rules.append(f"{'-'.join(_NAMES[day] for day in [first, *rest[-1:]])} {written}")
    return "; ".join(rules)


def _parts(tokens: list[Token], is_24_hours: bool) -> list[_Part]:
    times = [token for token in tokens if isinstance(token, Time)]
    is_24_hours |= any(t.minutes >= 13 * 60 for t in times) and not any(t.half for t in times)
    parts: list[_Part] = []
    separator, pending = "", tokens[::-1]
    while pending:
        token, days, hours = pending.pop(), list[int](), _Spans()
        last = pending[-2] if len(pending) > 1 and pending[-1] == "-" else None
        if isinstance(token, list):
            days = token
            if isinstance(last, list) and len(days) == len(last) == 1 and HOLIDAYS not in last:
                days = [(days[0] + n) % 7 for n in range((last[0] - days[0]) % 7 + 1)]
                del pending[-2:]
            if pending[-1:] == ["-"] and len(pending) > 1 and isinstance(pending[-2], list):
                raise ValueError(_UNCLEAR)
        elif isinstance(token, Time):
            if last is not None:
                pending.pop()
            end = pending.pop() if pending else None
            # A table may have one column for opening and one for closing, with no dash.
            if not isinstance(end, Time) or not (last or token.has_minutes or token.half):
                raise ValueError("has a time that is not part of a range, such as 9:00-17:00")
            earlier = parts[-1].hours if parts and isinstance(parts[-1].hours, list) else []
            hours = [_span(token, end, is_24_hours, earlier[0][1] if earlier else 0)]
        elif token in ("all_day", "always"):
            hours = [(0, _DAY)]
        elif token not in _STATES:
            separator = max(separator, token)
            continue
        parts.append(_Part(separator, days, _STATES.get(str(token), hours)))
        separator = ""
    return parts


def _span(start: Time, end: Time, is_24_hours: bool, earlier_end: int) -> tuple[int, int]:
    """Return the minutes of opening and closing. Closing after midnight counts on from 24:00."""
    if start.minutes >= _DAY or end.minutes > 2 * _DAY:
        raise ValueError("has a time that is not on the clock")
    opens, closes = _stated(start, is_24_hours), _stated(end, is_24_hours)
    first, last = start.minutes % _NOON, end.minutes % _NOON
    if opens is None and closes is not None and end.half:
        length = (closes - first) % _NOON or _NOON
        opens = (closes - length) % _DAY
        # "9-11pm" and "11-1am" may begin in the morning or in the evening.
        if opens >= 20 * 60 and not earlier_end:
            raise ValueError(_AM_OR_PM)
    elif opens is None:
        is_afternoon = first < 5 * 60 or first < earlier_end
        # Both clocks write "10:00-11:30" alike, and a 12-hour one would add am or pm.
        is_exact = start.has_minutes and end.has_minutes and 600 <= start.minutes < end.minutes
        if closes is not None or is_exact:
            is_afternoon = start.minutes >= _NOON
        elif not is_afternoon and first < last:
            raise ValueError(_AM_OR_PM)
        opens = first + _NOON * is_afternoon
    if closes is None:
        closes = opens + ((last - opens) % _NOON or _NOON)
    if opens == closes != 0:
        raise ValueError("opens and closes at the same time")
    return opens, closes if closes > opens else closes + _DAY


def _stated(time: Time, is_24_hours: bool) -> int | None:
    """Return the minutes since midnight, or None if they depend on am or pm."""
    if time.half and time.minutes < 13 * 60:
        return time.minutes % _NOON + _NOON * (time.half == "p")
    return time.minutes if time.padded or is_24_hours else None


def _rules(parts: list[_Part]) -> list[tuple[list[int], _Hours, str]]:
    """Give each run of days the hours that stand before or after it."""
    count = len(parts) // 2
    heads, cells = parts[:count], parts[count:]
    is_across = all(len(part.days) == 1 for part in heads) and not any(p.days for p in cells)
    if is_across and len(cells) == count >= 5:  # A table has its days in the first row.
        return [(head.days, cell.hours, "") for head, cell in zip(heads, cells, strict=True)]
    if rules := _paired(parts, None):
        return rules
    # In "Closed Monday, Tuesday-Sunday 10-5", a comma between days ends a rule.
    commas = [part for part in parts if part.separator]
    readings = [rules for part in commas if (rules := _paired(parts, part))]
    if len(readings) != 1:
        raise ValueError(_UNCLEAR)
    return readings[0]


def _paired(parts: list[_Part], cut: _Part | None) -> list[tuple[list[int], _Hours, str]]:
    runs: list[_Part] = []
    for part in parts:
        run = runs[-1] if runs and part is not cut else None
        if run and run.days and part.days and part.separator != ";":
            run.days = run.days + part.days
        elif run and isinstance(run.hours, list) and isinstance(part.hours, list):
            if run.hours and part.hours:
                run.hours = run.hours + part.hours
            else:
                runs.append(_Part(part.separator, part.days, part.hours))
        else:
            runs.append(_Part(part.separator, part.days, part.hours))
    pairs = list(zip(runs[::2], runs[1::2], strict=False))
    if len(runs) % 2 or any(bool(a.days) == bool(b.days) or b.separator == ";" for a, b in pairs):
        return []
    return [(a.days or b.days, a.hours or b.hours, a.separator) for a, b in pairs]


def _combined(old: _Hours | None, new: _Hours, is_exception: bool, separator: str) -> _Hours:
    """Return a day's hours after a further rule, which may add to them or be an exception."""
    if isinstance(new, list):
        new = sorted(set(new))
        if _overlap(new):
            raise ValueError(_UNCLEAR)
    if old is None or old == new or (is_exception and separator == ";"):
        return new
    if isinstance(old, list) and isinstance(new, list) and not _overlap(sorted({*old, *new})):
        return sorted({*old, *new})
    if not is_exception:
        raise ValueError("gives different hours for the same day")
    return new


def _overlap(spans: _Spans) -> bool:
    return any(a[1] > b[0] for a, b in pairwise(spans))


def _written(hours: _Hours | None) -> str:
    if not isinstance(hours, list):
        return hours or ""
    return ",".join(f"{_clock(a)}-{_clock(b if b <= _DAY else b - _DAY)}" for a, b in hours)


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
