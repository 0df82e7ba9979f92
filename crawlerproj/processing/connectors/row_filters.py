"""Decides whether a row meets its connector's `where`."""

import re
from collections.abc import Sequence
from datetime import date

from crawlerproj.core.model.entity import JSON
from crawlerproj.core.model.transforms import Condition
from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.dates import iso_date
from crawlerproj.processing.connectors.fields import Row
from crawlerproj.processing.connectors.values import as_text, number

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def passes(conditions: Sequence[Condition], row: Row) -> bool:
    """Return whether all conditions hold. A value that cannot be compared is the row's problem."""
    for condition in conditions:
        value = row.fields.get(condition.field, [])
        found = False
        for each in value if isinstance(value, list) else [value]:
            expressions.seconds_left()
            try:
                found = found or _fits(condition, each)
            except ValueError as cause:
                row.problems.append((condition.field, f"{as_text(each)[:60]!r} {cause}"))
        if found == (condition.test in ("differs", "lacks", "empty")):
            return False
    return True


def bound(written: str) -> float | date:
    """Read the value of `above` or `below`, or raise ValueError."""
    try:
        return float(written) if _NUMBER.fullmatch(written) else date.fromisoformat(written)
    except ValueError:
        raise ValueError("must be a number such as 9.5, or a date such as 2026-12-31") from None


def _fits(condition: Condition, value: JSON) -> bool:
    """Test one value. A negative test is answered as its positive counterpart."""
    wanted, text = condition.value or "", as_text(value)
    amount = value["amount"] if isinstance(value, dict) else value
    match condition.test:
        case "equals" | "differs":
            if isinstance(amount, int | float) and _NUMBER.fullmatch(wanted):
                return amount == float(wanted)
            return text.casefold() == wanted.casefold()
        case "contains" | "lacks":
            return wanted.casefold() in text.casefold()
        case "matches":
            return next(expressions.search(text, wanted), None) is not None
        case "above" | "below":
            if isinstance(limit := bound(wanted), date):
                excess: float = (date.fromisoformat(iso_date(text)[:10]) - limit).days
            else:
                excess = (amount if isinstance(amount, int | float) else number(text)) - limit
            return excess > 0 if condition.test == "above" else excess < 0
    return True
