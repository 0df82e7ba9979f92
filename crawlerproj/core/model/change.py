"""An entry of a crawler's feed of changes."""

from dataclasses import dataclass
from datetime import datetime

from crawlerproj.core.model.entity import JSON
from crawlerproj.core.model.execution import iso

OF_AN_ENTITY = ("entity", "type", "title", "fields")


@dataclass(frozen=True, slots=True)
class Change:
    """A page, or with `entity` an entity, was added, changed or removed.

    An entry without a `url` marks the end of an execution, and only webhooks receive it.
    """

    execution: str
    url: str | None
    outcome: str
    hash: str | None
    at: datetime
    id: int = 0  # Ids increase within one crawler's feed.
    entity: str | None = None
    type: str | None = None
    fields: dict[str, JSON] | None = None  # Each changed field has its `before` and `after`.
    title: str | None = None

    def as_json(self) -> dict[str, object]:
        of_an_entity = {name: getattr(self, name) for name in OF_AN_ENTITY}
        return {
            "id": self.id,
            "execution": self.execution,
            "url": self.url,
            "outcome": self.outcome,
            "hash": self.hash,
            "at": iso(self.at),
            **(of_an_entity if self.entity else {}),
        }
