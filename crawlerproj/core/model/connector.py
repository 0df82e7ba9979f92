"""A connector: a customer's rules for turning pages into entities.

Selectors and regexes are only strings here. `connectors.check_connector` compiles them.
"""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from crawlerproj.core.model.transforms import Condition, Expression, Transform, optional

_NAME = re.compile(r"\w[\w -]{0,63}")
_KINDS_OF_OPTION = {
    "decimal": ("number", "price"),
    "format": ("date",),
    "region": ("phone",),
    "currency": ("price",),
    "lines": ("text",),
}


class KeyProblem(ValueError):
    """A fault of one key, which `key` names by its path, such as `fields.phone.transforms.0`."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


def _named(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("must be 1 to 64 letters, digits, spaces, _ or -")
    return name


class FieldRule(BaseModel, frozen=True, extra="forbid", serialize_by_alias=True):
    """How to read one field. A bare string stands for `select` alone."""

    select: Expression | None = optional(description="A CSS selector or an XPath.")
    regex: Expression | None = Field(
        None, description="Keep the first group, or else the whole match."
    )
    kind: Literal["text", "number", "date", "url", "html", "phone", "price", "hours"] = Field(
        "text", alias="as", description="The type to which the text is converted."
    )
    all: bool = Field(False, description="A list of every match, in place of the first.")
    trim: bool = Field(True, description="Trim white space, and collapse each run of it.")
    decimal: Literal[".", ","] | None = Field(None, description="A number's decimal mark.")
    format: Expression | None = Field(None, description="A date's layout, such as `%d/%m/%Y`.")
    refers_to: str | None = Field(None, description="The value is the `id` of this type of entity.")
    region: Expression | None = optional(description="A phone number's country, such as `GB`.")
    currency: Expression | None = optional(description="For a price that names none: `EUR`.")
    lines: str | None = optional(
        min_length=1, max_length=10, description="Goes between a text's lines, such as `, `."
    )
    transforms: tuple[Transform, ...] = optional((), max_length=20, description="Run in order.")

    @property
    def gives_list(self) -> bool:
        is_list = self.all
        for step in self.transforms:
            is_list = step.do != "join" and (is_list or (step.do == "split" and not step.take))
        return is_list and self.kind != "hours"  # The rows of a table are one week.

    @property
    def other_fields(self) -> list[str]:
        """Return the names of the fields that this one's templates use."""
        names = (name for step in self.transforms if step.do == "template" for name in step.names)
        return [name for name in names if name not in ("value", "url")]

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
        for key, kinds in _KINDS_OF_OPTION.items():
            if getattr(self, key) and self.kind not in kinds:
                raise ValueError(f"{key} needs as = " + " or ".join(f'"{k}"' for k in kinds))
        if self.select is None:
            if not any(step.do in ("default", "template") for step in self.transforms):
                raise ValueError("select is missing, and no default or template gives the value")
            if self.regex or self.all:
                raise ValueError(f"{'regex' if self.regex else 'all'} needs select")
        return self


class Connector(BaseModel, frozen=True, extra="forbid"):
    type: str = Field(description="The type of its entities.")
    name: str | None = Field(None, description="What results and problems call this connector.")
    pages: tuple[Expression, ...] = Field(
        ("*",), min_length=1, max_length=100, description="Globs for the path and query."
    )
    each: Expression | None = Field(
        None, description="Selects the items of a list page. Unset: one entity for each page."
    )
    id: str | None = Field(None, description="The field whose value identifies an entity.")
    fields: dict[str, FieldRule] = Field(
        min_length=1, max_length=100, description="A selector or a table for each field."
    )
    where: tuple[Condition, ...] = optional(
        (), max_length=20, description="An item gives an entity only if all of these hold."
    )

    @property
    def label(self) -> str:
        return self.name or f"{self.type} on {', '.join(self.pages)}"

    def fields_in_order(self) -> list[str]:
        """Return the fields' names, each after those that its templates use."""
        uses = {name: rule.other_fields for name, rule in self.fields.items()}
        return list(TopologicalSorter(uses).static_order())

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
            raise ValueError("each must be a path that starts with / or *, as in /stores/*")
        return pages

    @model_validator(mode="after")
    def _fields_are_usable(self) -> Self:
        for name in self.fields:
            if not _NAME.fullmatch(name):
                raise KeyProblem("fields", f"{name!r:.80} must be letters, digits, spaces, _ or -")
        if self.id is not None and self.id not in self.fields:
            raise KeyProblem(
                "id", f"{self.id!r:.80} is none of the fields: {', '.join(self.fields)}"
            )
        if self.id is not None and self.fields[self.id].gives_list:
            raise KeyProblem("id", f"{self.id} must have one value, but it gives a list")
        if not any(rule.select for rule in self.fields.values()):
            raise KeyProblem("fields", "at least one field needs a selector")
        for place, condition in enumerate(self.where):
            if condition.field not in self.fields:
                raise KeyProblem(f"where.{place}", f"there is no field {condition.field!r:.80}")
        return self

    @model_validator(mode="after")
    def _templates_can_be_filled(self) -> Self:
        uses = {
            (name, other): f"fields.{name}.transforms.{place}"
            for name, rule in self.fields.items()
            for place, step in enumerate(rule.transforms)
            if step.do == "template"
            for other in step.names
            if other not in ("value", "url")
        }
        for (_, other), key in uses.items():
            if other not in self.fields:
                raise KeyProblem(key, f"{{{other:.80}}} is not {{value}}, {{url}} or a field")
        try:
            self.fields_in_order()
        except CycleError as error:
            other, name = error.args[1][:2]
            problem = f"{{{other}}} cannot be used, since it is made from this field"
            raise KeyProblem(uses[name, other], problem) from None
        return self
