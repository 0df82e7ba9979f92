"""Reads a price as an amount and an ISO 4217 currency, and raises ValueError for ambiguous ones.

price-parser supplies the currencies' signs. Its parser is not used, since it takes the first of
several numbers, and guesses the decimal mark.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors.split_numbers import WHOLE, with_cents
from crawlerproj.processing.connectors.values import number

_LONGEST = 1000
_PERCENTAGE = re.compile(r"\d+(?:[.,]\d+)? ?%")
_AMOUNT = re.compile(
    r"(?P<whole>(?:(?<![\w.])[.,])?\d+(?:[.,]\d+|[ '\u2019]\d{3}(?!\d))*)"
    r"(?:[.,]?(?P<euro>€)(?P<cents>\d\d)(?!\d)|[.,][-\u2013]+)?"
)
_RAISED_CENTS = re.compile(rf"{WHOLE}[.,]?([⁰¹²³⁴-⁹]{{2}})")
_SPACED_CENTS = re.compile(rf"(\D*){WHOLE}(?: [.,] ?|[.,] |(?P<euro> ?€ ))(\d\d)(\D*)")
_TWO_NUMBERS = re.compile(
    r"\d(?: ?(?:[-\u2013\u2014^]|to|or|bis|à) ?| |(?<![.,]\d\d)(?: [.,] ?|[.,] ))(?=[.,]?\d)"
)
_SUBUNIT = re.compile(r"(?P<pence>p| ?pence)\b(?![.&]\w)| ?¢|(?:c| ?(?i:cents?|centimes?))\b")
# A number without a currency is a price only if it has no other words than these beside it.
_PRICE_WORDS = re.compile(
    r"(?:/|\b(?:per|an?|pro|par|por|al))\s*\b[^\W\d]+|\b(?:our|your|sale|list|total|price|cost|fee"
    r"|salary|rent|rrp|msrp|from|starting|starts|at|now|only|just|each|ea|pp|pa|pcm|pw|monthly|net"
    r"|gross|in[ck]l?|ex[ck]?l?|(?:in|ex)cluding|plus|vat|gst|tax|preis|ab|nur|jetzt|zzgl|mwst|netto"
    r"|brutto|prix|dès|[àa] partir de|ttc|ht|precio|desde|prezzo|da|iva|prijs|vanaf|btw"
    r"|preço|pris)\b|[\s:.,*()+\u2013\u2212-]",
    re.IGNORECASE,
)
# The library lacks these signs, or some of the currencies that they stand for.
_SIGNS = {
    "US$": "USD", "US $": "USD", "JP¥": "JPY",
    "A$": "AUD", "C$": "CAD NIO", "£": "GBP", "¥": "JPY CNY",
    "￥": "JPY CNY", "元": "CNY TWD", "RMB": "CNY", "₩": "KRW", "원": "KRW", "₱": "PHP",
    "₺": "TRY", "₽": "RUB", "\u0440\u0443\u0431": "RUB", "грн": "UAH", "лв": "BGN KGS",
    "Rs": "INR LKR NPR PKR", "Rs.": "INR LKR NPR PKR", "Euro": "EUR", "euro": "EUR", "euros": "EUR",
    "kr.": "DKK ISK NOK SEK", "dollars": "USD AUD CAD NZD SGD HKD", "Fr.": "CHF",
}  # fmt: skip
_OTHER_POUNDS = ("EGP", "FKP", "GIP", "LBP", "SHP", "SYP")


def price(text: str, currency: str | None, decimal: str | None) -> dict[str, JSON]:
    """Return `{amount, currency}`. `currency` is for a text that names none, or only its sign."""
    if len(text) > _LONGEST:
        raise ValueError("is too long for a price")
    currency = currency and currency.upper()
    text = _with_cents_joined(
        " ".join(_PERCENTAGE.sub("", " ".join(text.split())).split()), decimal
    )
    amounts = [(found, _signs_at(found)) for found in _AMOUNT.finditer(text)]
    # Beside an amount with a currency, other numbers are quantities, as in "£2 per 100 g".
    amounts = [
        (found, signs)
        for found, signs in amounts
        if signs or (len(found[0]) <= 2 and _SUBUNIT.match(text, found.end()))
    ] or amounts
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
    if re.match(r" ?m\b", after):
        raise ValueError("is an abbreviated number")
    if subunit := _SUBUNIT.match(after):
        after = after[subunit.end() :]
    # The last digits of "£2 500 g" are no thousands.
    ends_in_group = re.search(r" \d{3}$", found[0]) and not _is_plain(after)
    if ends_in_group and signs and not _sign_patterns()[1].match(after.lstrip()):
        raise ValueError("holds several numbers: pick one with regex")
    if found["cents"]:
        amount = number(f"{before}{re.sub('[.,]', '', found['whole'])}.{found['cents']}", ".")
    else:
        amount = number(before + found["whole"] + after, decimal)
    code = _currency(signs, currency)
    if not signs and _PRICE_WORDS.sub("", f"{before} {after}").upper() not in ("", code):
        raise ValueError("may be no price, since it names no currency: pick the amount with regex")
    # Sites write both "£1.50p" and "1.50p" for a pound and a half.
    has_cents = re.search(r"[.,]\d\d$", found["whole"])
    if subunit and not (signs and has_cents):
        fitting = {"GBP"} if subunit["pence"] else {"EUR", "ZAR", *_codes()["$"]}
        if signs or has_cents or code not in fitting:
            raise ValueError(f"is ambiguous: {subunit[0].strip()} may or may not be 1/100 {code}")
        amount = round(amount / 100, 8)
    return {"amount": amount, "currency": code}


def check_currency(code: str) -> None:
    if _codes().get(code.upper()) != {code.upper()}:
        raise ValueError("must be a currency's three letters, such as EUR, GBP or USD")


def _with_cents_joined(text: str, decimal: str | None) -> str:
    """Mend "$19⁹⁹" and "19, 99 €", but not "Size 10, 25 €"."""
    text = _RAISED_CENTS.sub(
        lambda found: with_cents(found[1], unicodedata.normalize("NFKC", found[2]), decimal), text
    )
    if found := _SPACED_CENTS.fullmatch(text):
        before, whole, euro, cents, after = found.groups("")
        two_prices = euro and "€" in before + after
        if _is_plain(before) and _is_plain(after) and not two_prices:
            return before + with_cents(whole, cents, decimal) + euro + after
    return text


def _is_plain(words: str) -> bool:
    """Return whether the words hold only a currency, and what is usual beside a price."""
    rest = _PRICE_WORDS.sub(" ", words).strip()
    return not rest or bool(_sign_patterns()[1].fullmatch(rest))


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
    if amount["euro"] and "€" in signs:  # As in "€20€15".
        raise ValueError("holds several prices: pick one")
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
