"""Validates a connector as the customer wrote it."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from crawlerproj.core.model.connector import Connector, FieldRule, KeyProblem
from crawlerproj.core.model.errors import BadInput, without_secrets
from crawlerproj.core.model.transforms import Condition, Transform
from crawlerproj.core.model.validation import unknown_key

_STEPS = {model.__name__.lower(): model for model in get_args(get_args(Transform)[0])}
_WORDINGS = {
    "missing": "is missing",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "tuple_type": "must be a list",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "model_attributes_type": "must be a table",
    "union_tag_invalid": f"do must be one of {', '.join(_STEPS)}",
    "union_tag_not_found": "do is missing",
}


class BadConnector(BadInput):
    """`key` is the path to the key at fault, in which lists count from 0."""

    def __init__(self, key: str, problem: str) -> None:
        # People count steps from 1.
        place = re.sub(r"\.transforms\.(\d+)$", lambda n: f", transform {int(n[1]) + 1}", key)
        place = re.sub(r"^where\.(\d+)$", lambda n: f"where, condition {int(n[1]) + 1}", place)
        self.key, self.problem = key, without_secrets(problem)
        super().__init__(f"{place}: {self.problem}" if key else self.problem)


def check_connector(table: object) -> Connector:
    """Return the validated connector, or raise BadConnector with the key and the cause."""
    from crawlerproj.processing.connectors import expressions, phones, prices, row_filters

    if not isinstance(table, Mapping):
        raise BadConnector("", f"a connector must be a table (got {table!r:.80})")
    try:
        connector = Connector.model_validate(table)
    except ValidationError as error:
        # A misspelt key is the cause of the key that is then missing.
        finding = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise _explained(finding) from None
    _check("each", connector.each, expressions.selector)
    if connector.each and re.search(r"::(?:text|attr\(.*\))\s*$", connector.each):
        raise BadConnector("each", f"must select elements, not text (got {connector.each!r:.80})")
    for name, rule in connector.fields.items():
        _check(f"fields.{name}", rule.select, expressions.selector)
        _check(f"fields.{name}.regex", rule.regex, expressions.pattern)
        _check(f"fields.{name}.format", rule.format, _try_format)
        _check(f"fields.{name}.region", rule.region, phones.check_region)
        _check(f"fields.{name}.currency", rule.currency, prices.check_currency)
        for place, step in enumerate(rule.transforms):
            _check_step(f"fields.{name}.transforms.{place}", step)
    for place, condition in enumerate(connector.where):
        if condition.test == "matches":
            _check(f"where.{place}", condition.value, expressions.pattern)
        elif condition.test in ("above", "below"):
            _check(f"where.{place}", condition.value, row_filters.bound)
    return connector


def _explained(finding: Mapping[str, Any]) -> BadConnector:
    path = [str(part)[:64] for part in finding["loc"]]
    if isinstance(cause := finding.get("ctx", {}).get("error"), KeyProblem):
        return BadConnector(cause.key, cause.problem)
    # The key is that of the innermost table, or the connector's own key.
    model: type[BaseModel]
    if path[0:1] == ["fields"] and path[2:3] == ["transforms"] and len(path) > 3:
        model, key, inner = _STEPS.get("".join(path[4:5]), FieldRule), path[:4], path[5:6]
    elif path[0:1] in (["fields"], ["where"]) and len(path) > 1:
        model, key, inner = FieldRule if path[0] == "fields" else Condition, path[:2], path[2:3]
    else:
        model, key, inner = Connector, path[:1], []
    if finding["type"] == "extra_forbidden":
        known = [field.alias or name for name, field in model.model_fields.items()]
        return BadConnector(".".join(key) if inner else "", unknown_key(path[-1], known))
    problem = _WORDINGS.get(finding["type"]) or re.sub(
        "^Value error, ", "", re.sub(r"^\w+ should", "must", finding["msg"])
    )
    if model is FieldRule and finding["type"] == "model_type":
        problem = "must be a selector or a table"
    if not isinstance(finding["input"], Mapping) and finding["input"] != "":
        problem += f" (got {finding['input']!r:.80})"
    if inner:
        problem = f"{inner[0]}{' ' if finding['type'] in _WORDINGS else ': '}{problem}"
    return BadConnector(".".join(key), problem)


def _check_step(key: str, step: Transform) -> None:
    from crawlerproj.processing.connectors import expressions, transforms

    if step.do == "extract":
        _check(key, step.pattern, expressions.pattern)
    elif step.do == "replace" and step.regex:
        _check(key, step.find, expressions.pattern)
        for group in transforms.GROUP.findall(step.with_):
            if int(group) > expressions.pattern(step.find).groups:
                raise BadConnector(key, f"the pattern has no group {group} for \\{group}")


def _check(key: str, written: str | None, attempt: Callable[[str], object]) -> None:
    try:
        if written is not None:
            attempt(written)
    except ValueError as error:
        raise BadConnector(key, f"{error} (got {written!r:.80})") from None


def _try_format(layout: str) -> None:
    sample = datetime(2026, 11, 23, tzinfo=UTC)
    try:
        read = datetime.strptime(sample.strftime(layout), layout)  # noqa: DTZ007
    except re.error:
        raise ValueError("a part of the date is named twice") from None
    if read.date() != sample.date():
        raise ValueError("must have a day, a month and a year")
