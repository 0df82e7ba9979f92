"""An entry of a crawler's feed of changes."""

from dataclasses import dataclass
from datetime import datetime

from crawlerproj.core.model.execution import iso


@dataclass(frozen=True, slots=True)
class Change:
    """A page was added, changed or removed.

    An entry without a `url` marks the end of an execution, and only webhooks receive it.
    """

    execution: str
    url: str | None
    outcome: str
    hash: str | None
    at: datetime
    id: int = 0  # Ids increase within one crawler's feed.

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "execution": self.execution,
            "url": self.url,
            "outcome": self.outcome,
            "hash": self.hash,
            "at": iso(self.at),
        }
