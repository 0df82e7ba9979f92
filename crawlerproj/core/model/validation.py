"""Validates user input, and turns pydantic's errors into one message that names the key."""

import difflib
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError

from crawlerproj.core.model.errors import BadInput, without_secrets

Model = TypeVar("Model", bound=BaseModel)
# These replace pydantic's wording, which speaks of Python's types.
_PROBLEMS = {
    "missing": "is missing",
    "extra_forbidden": "unknown key",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "too_short": "needs at least {min_length}",
    "too_long": "takes at most {max_length}, not {actual_length}",
    "string_too_short": "is too short",
    "string_too_long": "is longer than {max_length} characters",
    "string_type": "must be text",
    "int_parsing_size": "is too large",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "must be a list"),
}


def problem_in(finding: Mapping[str, Any]) -> str:
    """Say what one of pydantic's errors is about, without quoting the value."""
    if template := _PROBLEMS.get(finding["type"]):
        bounds = finding.get("ctx", {}).items()
        return template.format_map({name: _written(bound) for name, bound in bounds})
    return str(finding["msg"]).removeprefix("Value error, ").replace("Input should", "must")


def _written(bound: object) -> object:
    return f"{bound:,}".removesuffix(".0") if isinstance(bound, int | float) else bound or "more"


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
            message = problem_in(finding)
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
    for glob in globs:
        if "://" in glob and not glob.startswith(("/", "*")):
            raise ValueError("write only what follows the site's name in a URL, as in /cart/*")
        if not glob.startswith(("/", "*")):
            raise ValueError(f"{glob!r:.80} must start with / or *, as in /cart/* or *.pdf")
    return globs


def css_selectors(selectors: tuple[str, ...]) -> tuple[str, ...]:
    for selector in selectors:
        # The parser is imported here, so that commands without a selector start sooner.
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        try:
            LexborHTMLParser("").css(selector)
        except SelectolaxError:
            raise ValueError(
                f"{selector!r:.80} is not a CSS selector, such as .price or #menu"
            ) from None
    return selectors


Globs = Annotated[tuple[str, ...], BeforeValidator(one_or_many), AfterValidator(path_globs)]


_DURATION = re.compile(r"(\d{1,6}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)")
_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds_in(text: str) -> int | None:
    found = _DURATION.fullmatch(" ".join(text.lower().split()))
    return int(found[1]) * _UNIT_S[found[2][0]] if found else None
