"""An entry of a crawler's feed, and where the feed is sent."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, field_validator

from crawlerproj.model.execution import iso
from crawlerproj.model.secrets import checked_variable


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


class Webhook(BaseModel, frozen=True, extra="forbid"):
    url: str
    secret_env: str

    @field_validator("secret_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        return checked_variable(name)
