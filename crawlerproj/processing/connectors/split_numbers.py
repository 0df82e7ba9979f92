"""Puts together numbers whose digits lie in several elements, as in 19<sup>99</sup>."""

import re

TAG = "\u2063"  # This stands for the start or end of an element.
WHOLE = r"(?<!\d)(?<!\d[.,])(\d{1,3}(?:[.,]\d{3})+|\d+)"
_BESIDE_MARK = re.compile(rf"{TAG}?([.,]){TAG}?")
_CENTS = re.compile(rf"{WHOLE}{TAG}(\d\d)(?={TAG}|\s*(?:$|[^\w\s%.,]|[.,](?!\d)))")
_AFTER_CENTS = re.compile(rf"(?<=[.,]\d\d){TAG}(?=\d)")
_BETWEEN_DIGITS = re.compile(rf"(?<=\d){TAG}(?=\d)")


def without_tags(text: str, decimal: str | None, *, is_price: bool) -> str:
    """Remove each `TAG`. Digits on its two sides stay apart, unless they are a price's cents."""
    text = _BESIDE_MARK.sub(r"\1", re.sub(f"{TAG}+", TAG, text))
    if is_price:
        text = _CENTS.sub(lambda found: with_cents(found[1], found[2], decimal), text)
    return _BETWEEN_DIGITS.sub(" ", _AFTER_CENTS.sub("; ", text)).replace(TAG, "")


def with_cents(whole: str, cents: str, decimal: str | None) -> str:
    return re.sub("[.,]", "", whole) + (decimal or ".") + cents
