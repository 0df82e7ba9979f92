"""Suggests a field's type and transforms. A type is suggested only if it reads the values."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from crawlerproj.core.model.connector import FieldRule
from crawlerproj.processing.connectors.fields import converted
from crawlerproj.processing.connectors.picking.labels import leading_label
from crawlerproj.processing.connectors.picking.nodes import NumberedPage
from crawlerproj.processing.connectors.picking.value_kinds import kind_of

_COUNTRIES_SPEAKING = {
    "en": "US GB AU IE NZ", "de": "DE AT CH", "fr": "FR BE CA", "es": "ES MX", "it": "IT",
    "nl": "NL BE", "pt": "PT BR", "pl": "PL", "sv": "SE", "da": "DK", "nb": "NO", "ja": "JP",
}  # fmt: skip
# These currencies share their signs with others.
_CURRENCIES = {
    "US": "USD", "CA": "CAD", "AU": "AUD", "NZ": "NZD", "MX": "MXN", "SG": "SGD",
    "SE": "SEK", "DK": "DKK", "NO": "NOK", "JP": "JPY", "CN": "CNY",
}  # fmt: skip


def suggest_rule(page: NumberedPage, take: str, values: Sequence[str]) -> dict[str, Any]:
    """Return the keys beside `select`. `values` are the clicked one, and then its counterparts."""
    scheme = re.match("tel:|mailto:", values[0])
    if not scheme and (take == "href" or take.endswith("src")):
        return {"as": "url"}
    rule: dict[str, Any] = {}
    prefix = scheme[0] if scheme else leading_label(values[0])
    # In opening hours, what looks like a label may be the first day.
    is_label = prefix and 3 * sum(value.startswith(prefix) for value in values) >= 2 * len(values)
    if prefix and is_label and kind_of(values[0]) != "hours":
        values = [value.removeprefix(prefix).strip() for value in values]
        rule["transforms"] = [{"do": "replace", "find": prefix, "with": ""}]
    kind = "phone" if prefix == "tel:" else kind_of(values[0])
    counted = [(keys, _read_by(keys, values)) for keys in _typings(kind, page)]
    keys, count = max(counted, key=lambda each: each[1], default=({}, 0))
    return keys | rule if 2 * count > len(values) else rule


def _typings(kind: str, page: NumberedPage) -> Iterator[dict[str, str]]:
    if kind == "phone":
        yield from ({"as": kind, "region": country} for country in _countries(page))
    if kind not in ("text", "email"):
        yield {"as": kind}
    if kind == "price":
        currencies = filter(None, map(_CURRENCIES.get, _countries(page)))
        yield from ({"as": kind, "currency": currency} for currency in currencies)


def _read_by(keys: dict[str, str], values: Sequence[str]) -> int:
    rule, count = FieldRule.model_validate({"select": "."} | keys), 0
    for value in values:
        try:
            converted(value, rule, "")
        except ValueError:
            continue
        count += 1
    return count


def _countries(page: NumberedPage) -> list[str]:
    """Return the countries that a page may be about, by its links, its host and its language."""
    from phonenumbers import SUPPORTED_REGIONS, PhoneNumberMatcher, region_code_for_number

    links = page.root.xpath("//a/@href[starts-with(., 'tel:+')]")[:5]
    numbers = (match.number for link in links for match in PhoneNumberMatcher(link[:40], None))
    ending = (urlsplit(page.url).hostname or "").rpartition(".")[2].upper().replace("UK", "GB")
    language, *rest = re.split("[-_]", page.root.get("lang", ""))
    countries = [
        *map(region_code_for_number, numbers),
        None if ending in ("IO", "CO", "AI", "TV", "ME") else ending,
        *map(str.upper, rest),
        *_COUNTRIES_SPEAKING.get(language.lower() or "en", "").split(),
    ]
    return [country for country in dict.fromkeys(countries) if country in SUPPORTED_REGIONS]
