"""What came of trying a login."""

from dataclasses import asdict, dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Step:
    outcome: Literal["done", "note", "failed"]
    text: str


@dataclass(frozen=True, slots=True)
class LoginTrial:
    ok: bool
    steps: list[Step]

    def as_json(self) -> dict[str, object]:
        return asdict(self)
