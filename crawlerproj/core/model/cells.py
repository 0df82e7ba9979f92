"""Turns an entity's nested fields into the cells of a row, in columns such as `offers.price`."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from crawlerproj.core.model.entity import JSON, SCHEMA_ORG, Entity

_DEEPEST = 3
_TERM = re.compile(r"https?://schema\.org/([A-Z][A-Za-z]+)")
_IGNORED = re.compile(r"[\s,;\u0300-\u036f]+")
_IGNORED_ASCII = {code: None for code in range(128) if _IGNORED.match(chr(code))}
NAMES = ("name", "question", "headline", "title")
_PRICES = ("price", "lowPrice", "highPrice")
# An object with one of these keys reads best as one phrase: an address, opening hours or money.
_OF_A_PHRASE = {"streetAddress", "addressLocality", "postalCode", "opens", "currency"}


def flat_cells(fields: Mapping[str, JSON]) -> dict[str, JSON]:
    """Give each nested value a column. Values from a list of objects share theirs, as a list."""
    return _cells(fields, phrases=False)


def shown_cells(entity: Entity) -> dict[str, JSON]:
    """Like `flat_cells`, but a connector's field, a price and an address each stay in one cell."""
    if entity.source == SCHEMA_ORG:
        return _cells(entity.fields, phrases=True)
    return {name: value for name, value in entity.fields.items() if value not in (None, "", [], {})}


def as_text(value: JSON) -> str:
    """Return a value without its keys, and a schema.org term such as InStock in words."""
    if isinstance(value, dict):
        return " ".join(as_text(inner) for key, inner in value.items() if key[:1] != "@")
    if isinstance(value, list):
        return "; ".join(filter(None, map(as_text, value)))
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, str) and (term := _TERM.fullmatch(value)):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", term[1]).capitalize()
    return "" if value is None else str(value)


def name_of(entity: Entity, declared: list[str]) -> str:
    """Return the value of the first `declared` field, or else of the first that is a name."""
    return next(filter(None, (as_text(entity.fields.get(k)) for k in declared[:1] or NAMES)), "")


def comparable(text: str) -> str:
    """Return text without case, accents, commas and spaces."""
    if text.isascii():
        return text.lower().translate(_IGNORED_ASCII)
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())


def filter_text(value: JSON, text: str | None = None) -> str:
    """Return the comparable forms of a value, with spaces between, which no form has.

    `text` is its `as_text`, if that is at hand.
    """
    return " ".join(map(comparable, [text or as_text(value), *_amounts(value)]))


def _amounts(value: JSON) -> Iterator[str]:
    # The console shows an amount of 39.9 as 39.90, and a reader types what is shown.
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict) and "amount" in each:
            whole, _, decimals = as_text(each["amount"]).partition(".")
            yield f"{whole}.{decimals:0<2} {as_text(each.get('currency'))}"


def _cells(fields: Mapping[str, JSON], *, phrases: bool) -> dict[str, JSON]:
    columns: dict[str, list[JSON]] = {}
    for column, value in _leaves(fields, "", 1, phrases):
        columns.setdefault(column, []).append(value)
    return {column: values if values[1:] else values[0] for column, values in columns.items()}


def _leaves(
    fields: Mapping[str, JSON], prefix: str, depth: int, phrases: bool
) -> Iterator[tuple[str, JSON]]:
    for name, values in (_with_whole_prices(fields) if phrases else fields).items():
        for value in values if isinstance(values, list) else [values]:
            if name.startswith("@") or value in (None, "", [], {}):
                continue
            is_object = isinstance(value, dict) and not (phrases and value.keys() & _OF_A_PHRASE)
            if is_object and isinstance(value, dict) and depth < _DEEPEST:
                yield from _leaves(value, f"{prefix}{name}.", depth + 1, phrases)
            else:
                yield prefix + name, value


def _with_whole_prices(fields: Mapping[str, JSON]) -> Mapping[str, JSON]:
    currency = fields.get("priceCurrency")
    prices: dict[str, JSON] = {
        name: {"amount": fields[name], "currency": currency}
        for name in _PRICES
        if currency and fields.get(name) not in (None, "")
    }
    return {k: prices.get(k, v) for k, v in fields.items() if not (prices and k == "priceCurrency")}
