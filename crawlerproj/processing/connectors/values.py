"""Parses numbers and URLs as sites write them, and raises ValueError for ambiguous ones."""

import re
import unicodedata

import ada_url

from crawlerproj.core.model.entity import JSON

_SPACES = " \u00a0\u202f\u2009'\u2019"
_NUMBER = re.compile(rf"(?:(?<![\w.])[.,])?\d+(?:[.,]\d+|[{_SPACES}]\d{{3}}(?!\d))*")
_NEGATIVE = re.compile(r"(?:^|[:(]\s?|[$€£¥₹]\s?)[-\u2212\u2013][$€£¥₹]?$|\s[-\u2212][$€£¥₹]?$")
_SCALED = re.compile(
    r"\s?[千万萬億亿만]|(?:B|\s?[kKM]|\s?(?i:bn|mn|mio|mln|mld|mrd|tsd|mila?|mille|tausend|lakh|crore|cr"
    r"|hundred|thousand|dozen|(?:m|b|tr)ill?[ijoó][aoóne]\w*|and a half)s?)\b"
)
_FRACTION = re.compile(r"(?:(?<![\d.,])(\d{1,9})(?: and |[\s-]?))?([¼-¾⅐-⅞])")
_POWER = re.compile("[⁰¹²³⁴-⁹]")
# In prices such as $1,299 and 1.299 €, a single mark before three digits groups thousands.
_GROUPED_PRICE = re.compile(
    r"(?:(?<!R)\$|[£¥₹]|USD|GBP)\s?\d+,\d{3}|€\d+,\d{3}|\d,\d{3}\s?(?:USD|GBP|円)"
    r"|\d\.\d{3}(?:,-+)?\s?(?:€|EUR)"
)
_SCHEMES = ("http:", "https:", "mailto:", "tel:", "ftp:")


def number(text: str, decimal: str | None = None) -> int | float:
    text = _FRACTION.sub(lambda found: _as_decimal(found, decimal or "."), text[:1001])
    found = list(_NUMBER.finditer(text[:1000]))
    if not found:
        raise ValueError("is no number")
    if len(found) > 1 or len(text) > 1000:
        raise ValueError("holds several numbers: pick one with regex")
    if _SCALED.match(text, found[0].end()):
        raise ValueError("is an abbreviated number")
    if _POWER.match(text, found[0].end()):
        raise ValueError("has raised digits: pick the number with regex")
    digits = found[0][0]
    whole, _, fraction = digits.partition(decimal or _decimal_mark(digits, text))
    groups = re.split(f"[.,{_SPACES}]", whole)
    # The middle groups may have two digits, as in India.
    well_grouped = len(groups) == 1 or (
        1 <= len(groups[0]) <= 3
        and len(groups[-1]) == 3
        and all(len(group) in (2, 3) for group in groups[1:])
    )
    if not well_grouped or (fraction and not fraction.isdecimal()) or len(digits) > 40:
        raise ValueError("is no number" + (f' with decimal = "{decimal}"' if decimal else ""))
    value = float(f"{''.join(groups)}.{fraction}") if fraction else int("".join(groups))
    return -value if _NEGATIVE.search(text[: found[0].start()]) else value


def _as_decimal(fraction: re.Match[str], mark: str) -> str:
    value = int(fraction[1] or 0) + unicodedata.numeric(fraction[2])
    return f"{value:.6f}".replace(".", mark)


def _decimal_mark(digits: str, text: str) -> str:
    marks = re.findall("[.,]", digits)
    if not marks:
        return "."
    last: str = marks[-1]
    other = "," if last == "." else "."
    if marks.count(last) > 1:
        return other
    before, _, after = digits.partition(last)
    if len(after) != 3 or not before.isdecimal() or len(before) > 3 or before.startswith("0"):
        return last
    if _GROUPED_PRICE.search(text):
        return other
    raise ValueError('is ambiguous: set decimal = "." or ","')


def as_text(value: JSON) -> str:
    """Return a field's value as a template or a filter sees it."""
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return " ".join(map(as_text, value.values())) if isinstance(value, dict) else str(value)


def absolute_url(text: str, base: str) -> str:
    try:
        url = ada_url.join_url(base, text.strip())
    except ValueError:
        url = ""
    if not url.startswith(_SCHEMES):
        raise ValueError("is no URL")
    return url
