"""Chooses entities by their type and their values, for the table and for its downloads."""

from collections.abc import Iterator
from dataclasses import dataclass

from crawlerproj.control.operations import knowledge
from crawlerproj.control.operations.conflicts import BadField
from crawlerproj.core.model.cells import as_text, comparable, filter_text, flat_cells, shown_cells
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import JSON, Entity
from crawlerproj.stores.backends import Backends


@dataclass(frozen=True, slots=True)
class EntityFilter:
    """An entity has to meet all that is given. `contains` and `filled` are about `field`."""

    type: str | None = None
    exact_type: bool = False  # A connector's `product` is not schema.org's `Product`.
    q: str = ""
    field: str = ""
    contains: str = ""
    filled: bool | None = None

    def __post_init__(self) -> None:
        if bool(self.field) != (bool(self.contains) or self.filled is not None):
            raise BadField("field", "goes with contains or filled, and they with it")

    def read(self, backends: Backends, crawler: Crawler) -> Iterator[Entity]:
        return filter(self.matches, knowledge.entities(backends, crawler, type=self.type))

    def matches(self, entity: Entity) -> bool:
        if self.exact_type and entity.type != self.type:
            return False
        if not (self.q or self.field):
            return True
        cells = shown_cells(entity)
        if self.q and not any(_holds(value, self.q) for value in cells.values()):
            return False
        if not self.field:
            return True
        value = (entity.fields | flat_cells(entity.fields) | cells).get(self.field)
        return self.filled in (None, bool(as_text(value).strip())) and _holds(value, self.contains)


def _holds(value: JSON, text: str) -> bool:
    wanted = comparable(text)
    if not wanted:  # The text is nothing but what is usually ignored.
        return text in as_text(value)
    return wanted in filter_text(value)
