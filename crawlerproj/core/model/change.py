"""An entry of a crawler's feed of changes."""

from dataclasses import dataclass
from datetime import datetime

from crawlerproj.core.model.execution import iso


@dataclass(frozen=True, slots=True)
class Change:
    """Without a `url` it is the end of an execution, which only webhooks get."""

    execution: str
    url: str | None
    outcome: str
    hash: str | None
    at: datetime
    id: int = 0  # Rises within a crawler.

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "execution": self.execution,
            "url": self.url,
            "outcome": self.outcome,
            "hash": self.hash,
            "at": iso(self.at),
        }
