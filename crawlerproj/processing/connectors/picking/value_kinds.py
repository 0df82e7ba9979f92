"""Guesses what kind of value a text is, from its shape alone."""

import re

_TIME = r"\d{1,2}(?:[:.h]\d\d)?\s?(?:[ap]\.?m\.?|h|uhr)?"
_TIME_RANGE = re.compile(
    rf"(?<![\d:.-])(?=[^a-z]{{0,12}}(?:\d[:.]\d\d|\d\s?(?:[ap]\.?m|h|uhr))){_TIME}"
    rf"\s?(?:[-\u2013\u2014]|to|bis|à|a|tot)\s?{_TIME}(?![\d-])",
    re.I,
)
_DAY = re.compile(
    r"(?:mo|tu|we|th|fr|sa|su|di|mi|do|so|lu|ma|me|je|ve|ju|vi|gi|wo|vr|za|zo|clos|ges|ferm|cerr)"
    r"\w{0,8}\W{0,2}",
    re.I,
)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|CAD|AUD|kr\.?|zł)"
_SHAPES = {
    "email": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "date": r"(?:\D{0,25} )?(?:\d{4}-\d\d-\d\d(?:T\S+)?|\d\d?[./]\d\d?[./]\d{4}"
    r"|\d\d?(?:\.|st|nd|rd|th)? \w{3,10}\.?,? \d{4}|\w{3,10}\.? \d\d?(?:st|nd|rd|th)?, \d{4})",
    "price": rf"\D{{0,12}}(?:{_CURRENCY} ?\d[\d.,' ]*|\d[\d.,' ]*{_CURRENCY})\D{{0,12}}",
    "number": r"-?(?:[1-9]\d{0,3}|0|\d+\.\d+)",
    "phone": r"(?:\D{0,12} )?(?=.*\d[ ()./-]+\d|\+)\+?(?:[ ()./-]{0,3}\d){7,15}",
}


def kind_of(text: str) -> str:
    """Return hours, email, date, price, number, phone, or else text."""
    if time_ranges_in(text):
        return "hours"
    fitting = (kind for kind, shape in _SHAPES.items() if re.fullmatch(shape, text))
    return next(fitting, "text") if len(text) <= 80 else "text"


def time_ranges_in(text: str) -> int:
    """Count the ranges of a text that holds little but opening hours. Other text has none."""
    rest, ranges = _TIME_RANGE.subn("", text[:1000])
    return ranges if len(rest) <= 20 * ranges + 40 and not re.search(r"\d\d", rest) else 0


def may_be_part_of_hours(text: str) -> bool:
    return bool(time_ranges_in(text) or _DAY.fullmatch(text))
