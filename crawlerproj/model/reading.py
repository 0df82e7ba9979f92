"""What the processor makes of a stored body."""

from dataclasses import dataclass, field

from crawlerproj.model.entity import JSON, Entity


@dataclass(slots=True)
class Reading:
    title: str | None = None
    description: str | None = None
    text: str = ""
    facts: dict[str, JSON] = field(default_factory=dict)  # Of a document or an image.
    problems: list[tuple[str, str]] = field(default_factory=list)  # Each a reason and a detail.
    entities: list[Entity] = field(default_factory=list)
