"""How far a model has got with a crawler's texts. It imports no model."""

import secrets
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.processing.embedding.model_choice import model_tag
from crawlerproj.stores.records.mongo_records import Records


@dataclass(slots=True)
class Progress:
    space: str = field(default_factory=lambda: secrets.token_hex(6))
    heads: int = 0  # The titles and headings of all texts up to this `seq` are embedded.
    bodies: int = 0
    vectors: int = 0
    in_use: int = 0  # So many vectors were in use when that was last counted.
    at: datetime = field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def of_each_model(cls, state: dict[str, Any]) -> dict[str, Self]:
        return {tag: cls(**fields) for tag, fields in state.get("models", {}).items()}

    @staticmethod
    def as_models(each: dict[str, "Progress"]) -> dict[str, object]:
        return {tag: asdict(progress) for tag, progress in each.items()}

    def as_state(self, tag: str) -> dict[str, object]:
        return {f"models.{tag}": asdict(self) | {"at": datetime.now(UTC)}}


def progress_of(records: Records, crawler: str, tag: str) -> Progress | None:
    return Progress.of_each_model(records.embedding.state(crawler)).get(tag)


def pages_to_embed(
    records: Records, settings: Settings, crawler: str, *, heads_only: bool = False
) -> int:
    """Count the pages whose text, or whose titles and headings, are still to be embedded."""
    if (tag := model_tag(settings)) is None:
        return 0
    progress = progress_of(records, crawler, tag) or Progress()
    return records.texts.count_after(crawler, progress.heads if heads_only else progress.bodies)


def due_for_embedding(records: Records, settings: Settings) -> list[str]:
    tag = model_tag(settings)
    return records.embedding.free_among(records.processing.lacking("embedded", tag)) if tag else []
