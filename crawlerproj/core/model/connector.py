"""A connector: a customer's rules for turning pages into entities.

Selectors and regexes are only strings here. `connectors.check_connector` compiles them.
"""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

_NAME = re.compile(r"\w[\w -]{0,63}")

_Expression = Annotated[str, Field(min_length=1, max_length=500)]


def _named(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("must be 1 to 64 letters, digits, spaces, _ or -")
    return name


class FieldRule(BaseModel, frozen=True, extra="forbid", serialize_by_alias=True):
    """How to read one field. A bare string stands for `select` alone."""

    select: _Expression = Field(description="A CSS selector or an XPath.")
    regex: _Expression | None = Field(
        None, description="Keep the first group, or else the whole match."
    )
    kind: Literal["text", "number", "date", "url", "html"] = Field(
        "text", alias="as", description="`text`, `number`, `date`, `url` or `html`."
    )
    all: bool = Field(False, description="A list of every match, in place of the first.")
    trim: bool = Field(True, description="Trim white space, and collapse each run of it.")
    decimal: Literal[".", ","] | None = Field(None, description="A number's decimal mark.")
    format: _Expression | None = Field(None, description="A date's layout, such as `%d/%m/%Y`.")
    refers_to: str | None = Field(None, description="The value is the `id` of this type of entity.")

    @model_validator(mode="before")
    @classmethod
    def _selector_alone(cls, written: object) -> object:
        return {"select": written} if isinstance(written, str) else written

    @field_validator("refers_to")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        return name if name is None else _named(name)

    @model_validator(mode="after")
    def _options_fit_the_kind(self) -> Self:
        if self.decimal and self.kind != "number":
            raise ValueError('decimal needs as = "number"')
        if self.format and self.kind != "date":
            raise ValueError('format needs as = "date"')
        return self


class Connector(BaseModel, frozen=True, extra="forbid"):
    type: str = Field(description="The type of its entities.")
    name: str | None = Field(None, description="What results and problems call this connector.")
    pages: tuple[_Expression, ...] = Field(
        ("*",), min_length=1, max_length=100, description="Globs for the path and query."
    )
    each: _Expression | None = Field(
        None, description="Selects the items of a list page. Unset: one entity for each page."
    )
    id: str | None = Field(None, description="The field whose value identifies an entity.")
    fields: dict[str, FieldRule] = Field(
        min_length=1, max_length=100, description="A selector or a table for each field."
    )

    @property
    def label(self) -> str:
        return self.name or f"{self.type} on {', '.join(self.pages)}"

    @field_validator("type", "name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        return name if name is None else _named(name)

    @field_validator("pages", mode="before")
    @classmethod
    def _one_glob(cls, pages: object) -> object:
        return (pages,) if isinstance(pages, str) else pages

    @field_validator("pages")
    @classmethod
    def _globs_can_match(cls, pages: tuple[str, ...]) -> tuple[str, ...]:
        if not all(glob.startswith(("/", "*")) and glob.isprintable() for glob in pages):
            raise ValueError("a glob matches the path and query, so it must start with / or *")
        return pages

    @model_validator(mode="after")
    def _fields_are_usable(self) -> Self:
        for name in self.fields:
            if not _NAME.fullmatch(name):
                raise ValueError(f"fields: {name!r:.80} must be letters, digits, spaces, _ or -")
        if self.id is not None and self.id not in self.fields:
            raise ValueError(f"id: {self.id!r:.80} is none of the fields: {', '.join(self.fields)}")
        if self.id is not None and self.fields[self.id].all:
            raise ValueError(f"id: {self.id} must have one value, but it has all = true")
        return self
