"""Guesses what kind of value a text is, from its shape alone."""

import re

from crawlerproj.processing.connectors.hours_words import tokens_of

_LONGEST_HOURS = 1000
_TIME = r"\d{1,2}(?:[:.h]\d\d)?\s?(?:[ap]\.?m\.?|h|uhr)?"
_TIME_RANGE = re.compile(
    rf"(?<![\d:.-])(?=[^a-z]{{0,12}}(?:\d[:.]\d\d|\d\s?(?:[ap]\.?m|h|uhr))){_TIME}"
    rf"\s?(?:[-\u2013\u2014]|to|bis|à|a|tot)\s?{_TIME}(?![\d-])",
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
    if _is_mostly_time_ranges(text):
        return "hours"
    fitting = (kind for kind, shape in _SHAPES.items() if re.fullmatch(shape, text))
    return next(fitting, "text") if len(text) <= 80 else "text"


def hours_in(text: str) -> int:
    """Count the days and times of a text that holds little but opening hours, or a part of them."""
    try:
        tokens = tokens_of(text)[0] if len(text) < _LONGEST_HOURS else []
    except ValueError:
        return 3 * len(_TIME_RANGE.findall(text)) if _is_mostly_time_ranges(text) else 0
    says_when = any(isinstance(token, list) or token == "closed" for token in tokens)
    return (
        sum(t not in ("-", ",", ";") for t in tokens)
        if says_when or kind_of(text) == "hours"
        else 0
    )


def _is_mostly_time_ranges(text: str) -> bool:
    rest, ranges = _TIME_RANGE.subn("", text[:_LONGEST_HOURS])
    return ranges > 0 and len(rest) <= 20 * ranges + 40 and not re.search(r"\d\d", rest)
