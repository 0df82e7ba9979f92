"""The steps that reshape a field's text, and the conditions that choose a connector's rows."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


Expression = Annotated[str, Field(min_length=1, max_length=500)]
_Text = Annotated[str, Field(max_length=500), BeforeValidator(_as_text), AfterValidator(_storable)]
_FilledText = Annotated[Expression, BeforeValidator(_as_text)]


def optional(default: object = None, **details: Any) -> Any:
    """Declare a key that is serialised only when it is used.

    A digest of the serialised connectors decides whether all pages are processed again.
    """
    return Field(default, exclude_if=lambda value: value == default, **details)


class _Table(BaseModel, frozen=True, extra="forbid", serialize_by_alias=True):
    pass


class Trim(_Table, frozen=True):
    do: Literal["trim"]
    characters: _Text | None = optional(description="Removed from both ends, with white space.")


class Replace(_Table, frozen=True):
    do: Literal["replace"]
    find: _FilledText
    with_: _Text = Field(alias="with", description="With `regex`, `\\1` is the first group.")
    regex: bool = optional(False)


class Extract(_Table, frozen=True):
    do: Literal["extract"]
    pattern: Expression = Field(description="Keep the first group, or else the whole match.")


class Split(_Table, frozen=True):
    do: Literal["split"]
    on: _FilledText
    take: int | None = optional(ge=-1000, le=1000, description="1 is the first part, -1 the last.")

    @model_validator(mode="after")
    def _counts_from_one(self) -> Self:
        if self.take == 0:
            raise ValueError("take: the first part is 1, and the last is -1")
        return self


class Join(_Table, frozen=True):
    do: Literal["join"]
    with_: _Text = Field(alias="with")


class Template(_Table, frozen=True):
    do: Literal["template"]
    text: _FilledText = Field(description="May hold `{value}`, `{url}` and other fields' names.")

    @property
    def names(self) -> list[str]:
        return [found[1] for found in PLACEHOLDER.finditer(self.text) if found[1] is not None]


class Default(_Table, frozen=True):
    do: Literal["default"]
    value: _FilledText


class Map(_Table, frozen=True):
    do: Literal["map"]
    values: dict[_Text, _Text] = Field(min_length=1, max_length=500)
    otherwise: _Text | None = optional(description="Unset: other values stay as they are.")


class Case(_Table, frozen=True):
    do: Literal["case"]
    to: Literal["lower", "upper", "title"]


Transform = Annotated[
    Trim | Replace | Extract | Split | Join | Template | Default | Map | Case,
    Field(discriminator="do"),
]


class Condition(_Table, frozen=True):
    field: str
    test: Literal[
        "equals", "differs", "contains", "lacks", "matches", "filled", "empty", "above", "below"
    ] = Field(alias="is")
    value: _Text | None = optional()

    @model_validator(mode="after")
    def _value_fits_the_test(self) -> Self:
        if bool(self.value) == (self.test in ("filled", "empty")):
            raise ValueError(f"{self.test} {'takes no' if self.value else 'needs a'} value")
        return self
