"""Validates a connector as the customer wrote it."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from crawlerproj.core.model.connector import Connector, FieldRule
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.validation import unknown_key, validated

_RULE_KEYS = [field.alias or name for name, field in FieldRule.model_fields.items()]


def check_connector(table: object) -> Connector:
    """Return the validated connector, or raise BadInput with the key and the cause."""
    from crawlerproj.processing.connectors import expressions

    if not isinstance(table, Mapping):
        raise BadInput(f"a connector must be a table (got {table!r:.80})")
    if isinstance(fields := table.get("fields"), Mapping):
        table = {**table, "fields": {name: _rule(name, rule) for name, rule in fields.items()}}
    connector = validated(Connector, table)
    _check("each", connector.each, expressions.selector)
    if connector.each and re.search(r"::(?:text|attr\(.*\))\s*$", connector.each):
        raise BadInput(f"each: must select elements, not text (got {connector.each!r:.80})")
    for name, rule in connector.fields.items():
        _check(f"fields.{name}", rule.select, expressions.selector)
        _check(f"fields.{name}.regex", rule.regex, expressions.pattern)
        _check(f"fields.{name}.format", rule.format, _try_format)
    return connector


def _rule(name: object, written: object) -> FieldRule:
    place = f"fields.{name!s:.64}"
    if isinstance(written, str):
        written = {"select": written}
    if not isinstance(written, Mapping):
        raise BadInput(f"{place}: must be a selector or a table (got {written!r:.80})")
    try:
        for key in written:
            if key not in _RULE_KEYS:
                raise BadInput(unknown_key(str(key)[:64], _RULE_KEYS))
        return validated(FieldRule, written)
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def _check(key: str, written: str | None, attempt: Callable[[str], object]) -> None:
    try:
        if written is not None:
            attempt(written)
    except ValueError as error:
        raise BadInput(f"{key}: {error} (got {written!r:.80})") from None


def _try_format(layout: str) -> None:
    sample = datetime(2026, 11, 23, tzinfo=UTC)
    try:
        read = datetime.strptime(sample.strftime(layout), layout)  # noqa: DTZ007
    except re.error:
        raise ValueError("a part of the date is named twice") from None
    if read.date() != sample.date():
        raise ValueError("must have a day, a month and a year")
