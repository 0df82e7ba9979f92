"""Validates user input, and turns pydantic's errors into one message that names the key."""

import difflib
import re
from collections.abc import Callable, Mapping
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError

from crawlerproj.core.model.errors import BadInput, without_secrets

Model = TypeVar("Model", bound=BaseModel)


def validated(
    model: type[Model],
    values: Mapping[str, object],
    spell: Callable[[str], str] = str,
    *,
    quote_values: bool = True,
) -> Model:
    """Build `model`, or raise BadInput. `spell` writes a key the way the user typed it."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for finding in error.errors()[:5]:
            key = str(finding["loc"][0]) if finding["loc"] else ""
            message = finding["msg"].removeprefix("Value error, ").replace("Input should", "must")
            if finding["type"] == "extra_forbidden":
                problems.append(unknown_key(key, list(model.model_fields), spell))
            elif finding["type"] == "missing":
                problems.append(f"{spell(key)} is missing")
            elif not key:
                problems.append(message)
            else:
                got = f" (got {finding['input']!r:.80})" if quote_values else ""
                problems.append(f"{spell(key)}: {message}{got}")
        raise BadInput(without_secrets("; ".join(problems))) from None


def unknown_key(key: str, known: list[str], spell: Callable[[str], str] = str) -> str:
    nearest = difflib.get_close_matches(key.lower(), known, n=1)
    return f"unknown key {spell(key)}" + (
        f" (did you mean {spell(nearest[0])}?)" if nearest else ""
    )


def lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str) else value


def path_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    if not all(glob.startswith(("/", "*")) for glob in globs):
        raise ValueError("a glob is matched against path and query, so start it with / or *")
    return globs


def css_selectors(selectors: tuple[str, ...]) -> tuple[str, ...]:
    for selector in selectors:
        # The parser is imported here, so that commands without a selector start sooner.
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        try:
            LexborHTMLParser("").css(selector)
        except SelectolaxError:
            raise ValueError(f"{selector!r:.80} is not a CSS selector") from None
    return selectors


Globs = Annotated[tuple[str, ...], BeforeValidator(one_or_many), AfterValidator(path_globs)]


_DURATION = re.compile(r"(\d{1,6}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)")
_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds_in(text: str) -> int | None:
    found = _DURATION.fullmatch(" ".join(text.lower().split()))
    return int(found[1]) * _UNIT_S[found[2][0]] if found else None
