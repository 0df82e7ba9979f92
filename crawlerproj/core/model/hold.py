"""A hold: losses of entities, or of one field's values, that wait for their owner."""

from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import NamedTuple

from crawlerproj.core.model.occurrence import WHOLE


class Subject(NamedTuple):
    """What the guard counts together: one path of one type."""

    type: str
    path: str
    is_kept: bool = False

    @property
    def id(self) -> str:
        return blake2b(repr(tuple(self)).encode(), digest_size=4).hexdigest()


@dataclass(frozen=True, slots=True)
class Hold:
    type: str
    path: str
    is_kept: bool
    count: int
    total: int  # So many entities of the type exist, or have the field.
    causes: dict[str, int]

    @property
    def subject(self) -> Subject:
        return Subject(self.type, self.path, self.is_kept)

    @property
    def effect(self) -> str:
        """Return what applying it would do, as the end of a sentence."""
        share = f"{self.count:,} of {self.total:,} {self.type} records"
        return f"remove {share}" if self.path == WHOLE else f"empty {self.path} in {share}"

    def as_json(self) -> dict[str, object]:
        fields = asdict(self)
        state = "kept" if fields.pop("is_kept") else "held"
        return {"id": self.subject.id, "state": state, "field": fields.pop("path") or None} | fields
