"""Reads a price as an amount and an ISO 4217 currency, and raises ValueError for ambiguous ones.

price-parser supplies the currencies' signs. Its parser is not used, since it takes the first of
several numbers, and guesses the decimal mark.
"""

import re
from collections import defaultdict
from functools import cache

from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors.values import number

CENTS_MARK = "\u2063"  # This stands for the tag in 19<sup>99</sup>.
_LONGEST = 1000
_NO_CENTS = re.compile(rf"(?<![\d.,]){CENTS_MARK}|{CENTS_MARK}(?![.,]?\d)")
_PERCENTAGE = re.compile(r"\d+(?:[.,]\d+)? ?%")
_AMOUNT = re.compile(
    r"(?P<whole>(?:(?<![\w.])[.,])?\d+(?:[.,]\d+|[ '\u2019]\d{3}(?!\d))*)"
    rf"(?:[.,]?(?:{CENTS_MARK}[.,]?|(?P<euro>€))(?P<cents>\d\d)(?!\d)|[.,][-\u2013]+)?"
)
_TWO_NUMBERS = re.compile(r"\d(?: ?(?:[-\u2013\u2014]|to|bis|à) ?| )(?=\d)")
# The library lacks these signs, or some of the currencies that they stand for.
_SIGNS = {
    "US$": "USD", "US $": "USD", "JP¥": "JPY",
    "A$": "AUD", "C$": "CAD NIO", "£": "GBP", "¥": "JPY CNY",
    "￥": "JPY CNY", "元": "CNY TWD", "RMB": "CNY", "₩": "KRW", "원": "KRW", "₱": "PHP",
    "₺": "TRY", "₽": "RUB", "\u0440\u0443\u0431": "RUB", "грн": "UAH", "лв": "BGN KGS",
    "Rs": "INR LKR NPR PKR", "Rs.": "INR LKR NPR PKR", "Euro": "EUR", "euro": "EUR", "euros": "EUR",
    "kr.": "DKK ISK NOK SEK",
}  # fmt: skip
_OTHER_POUNDS = ("EGP", "FKP", "GIP", "LBP", "SHP", "SYP")


def price(text: str, currency: str | None, decimal: str | None) -> dict[str, JSON]:
    """Return `{amount, currency}`. `currency` is for a text that names none, or only its sign."""
    if len(text) > _LONGEST:
        raise ValueError("is too long for a price")
    text = _PERCENTAGE.sub("", " ".join(_NO_CENTS.sub("", text).split()))
    amounts = [(found, _signs_at(found)) for found in _AMOUNT.finditer(text)]
    # Beside an amount with a currency, other numbers are quantities, as in "£2 per 100 g".
    amounts = [each for each in amounts if each[1]] or amounts
    if not amounts:
        raise ValueError("is no price")
    found, signs = amounts[0]
    if any(
        (other[0], its) != (found[0], signs) or _has_a_neighbour(other) for other, its in amounts
    ):
        raise ValueError("holds several prices: pick one")
    # The text around the digits may have a minus, or tell what their marks mean.
    before = re.split(r"\d", text[: found.start()])[-1]
    after = re.split(r"\d", text[found.end() :])[0]
    if re.match(r"m\b", after):
        raise ValueError("is an abbreviated number")
    if found["cents"]:
        amount = number(f"{before}{re.sub('[.,]', '', found['whole'])}.{found['cents']}", ".")
    else:
        amount = number(before + found["whole"] + after, decimal)
    return {"amount": amount, "currency": _currency(signs, currency and currency.upper())}


def check_currency(code: str) -> None:
    if _codes().get(code.upper()) != {code.upper()}:
        raise ValueError("must be a currency's three letters, such as EUR, GBP or USD")


def _has_a_neighbour(amount: re.Match[str]) -> bool:
    """Return whether another number adjoins the amount, as in "10-20" or "17 62"."""
    pairs = _TWO_NUMBERS.finditer(amount.string)
    return any(pair.start() == amount.end() - 1 or pair.end() == amount.start() for pair in pairs)


def _signs_at(amount: re.Match[str]) -> list[str]:
    """Return the currency signs and codes directly before and after the amount."""
    before = amount.string[: amount.start()][-20:].rstrip(" -\u2212")
    after = amount.string[amount.end() :][:20].lstrip()
    leading, trailing = _sign_patterns()
    first, second = leading.search(before), trailing.match(after)
    if first and second and after[second.end() :].lstrip()[:1].isdigit():
        second = None  # It belongs to the next amount.
    signs = [sign for each in (first, second) if each for sign in each.groups() if sign]
    return [*signs, "€"] if amount["euro"] else signs


def _currency(signs: list[str], default: str | None) -> str:
    codes = set.intersection(*(_codes()[sign] for sign in signs)) if signs else set()
    if signs == ["£"] and default in _OTHER_POUNDS:
        return default
    if len(codes) == 1:
        return codes.pop()
    if default and (default in codes or not signs):
        return default
    if not signs:
        raise ValueError('names no currency: set a currency, such as "EUR"')
    if not codes:
        raise ValueError("names several currencies")
    example = "USD" if "USD" in codes else min(codes)
    raise ValueError(f'is ambiguous: set the currency that {signs[0]} means, such as "{example}"')


@cache
def _codes() -> dict[str, set[str]]:
    """Return the currencies that each sign or code may stand for."""
    from price_parser._currencies import CURRENCIES, REPLACED_BY_EURO

    codes = defaultdict(set)
    for code in CURRENCIES.keys() - REPLACED_BY_EURO.keys():
        details = CURRENCIES[code]
        for sign in (code, details["s"], details["sn"], *details.get("sn2", [])):
            if not re.fullmatch("[-A-QS-Z]", sign):  # A lone letter is more often a size.
                codes[sign.rstrip("\u200f")].add(code)
    return dict(codes) | {sign: set(names.split()) for sign, names in _SIGNS.items()}


@cache
def _sign_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    signs = sorted(_codes(), key=len, reverse=True)
    sign = "|".join(map(re.escape, signs))
    code = "|".join(each for each in signs if re.fullmatch("[A-Z]{3}", each))
    return (
        re.compile(rf"(?:\b({code}) ?(?=[$£¥]))?(?:(?<![A-Za-z])|(?=\W))({sign})$"),
        re.compile(rf"({sign})(?![A-Za-z])(?: ?({code})\b)?"),
    )
