"""Collects the entities of one page, merges duplicates, and keeps them within storage limits."""

import json
import math
import re
from dataclasses import dataclass, replace

from crawlerproj.core.model.entity import JSON, Entity

MOST_ENTITIES = 2000
MOST_BYTES = 4_000_000
LONGEST_VALUE = 100_000
_MOST_PROBLEMS = 20
_MOST_STEPS = 1_000_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_INVALID_IN_NAME = re.compile("[$.\0\ud800-\udfff]")


class LimitReached(Exception):
    pass


@dataclass(frozen=True, slots=True)
class PageEntities:
    entities: list[Entity]
    problems: list[str]
    defaulted: dict[str, set[str]]  # These fields of these entities have only their default.
    filtered_out: int
    filtered_ids: set[str]


class EntityCollector:
    def __init__(self, url: str) -> None:
        self.url = url
        self._entities: dict[str, Entity] = {}
        self._problems: dict[str, None] = {}
        self._unlisted: set[int] = set()
        self.defaulted: dict[str, set[str]] = {}
        self.filtered_out = 0
        self.filtered_ids: set[str] = set()
        self._bytes = 0
        self._steps = 0

    def __contains__(self, entity_id: str) -> bool:
        return entity_id in self._entities

    def begin_source(self) -> None:
        self._steps = 0

    def spend(self, steps: int = 1) -> None:
        """Count work against a limit, since nesting and references can make a small page costly."""
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise LimitReached("the markup is too large or too tangled to read in full")

    def report(self, problem: str) -> None:
        problem = _UNSTORABLE.sub("", problem[:400])
        if len(self._problems) < _MOST_PROBLEMS:
            self._problems[problem] = None
        elif problem not in self._problems:
            self._unlisted.add(hash(problem))

    def report_limit(self, problem: str) -> None:
        """Record that a limit was hit. Unlike `report`, this is never dropped for lack of room."""
        self._problems[_UNSTORABLE.sub("", problem[:400])] = None

    def add(self, entity: Entity) -> None:
        """Add an entity. If its id is already known, it only fills that entity's missing fields."""
        first = self._entities.get(entity.id)
        if first is None and len(self._entities) == MOST_ENTITIES:
            raise LimitReached(f"only the first {MOST_ENTITIES:,} entities of a page are kept")
        fields = {field_name(name): self._storable(v) for name, v in entity.fields.items()}
        references = {field_name(name): ids for name, ids in entity.references.items()}
        size = len(json.dumps([fields, references, entity.url], ensure_ascii=False).encode()) + 100
        if self._bytes + size > MOST_BYTES:
            raise LimitReached(f"only {MOST_BYTES // 10**6} MB of a page's entities are kept")
        self._bytes += size
        if first is None:
            self._entities[entity.id] = replace(entity, fields=fields, references=references)
            return
        for name, value in fields.items():
            first.fields.setdefault(name, value)
        for name, ids in references.items():
            first.references[name] = list(dict.fromkeys(first.references.get(name, []) + ids))

    def found(self) -> PageEntities:
        entities, problems = list(self._entities.values()), list(self._problems)
        if self._unlisted:
            problems.append(f"and {len(self._unlisted):,} more on this page")
        return PageEntities(
            entities, problems, self.defaulted, self.filtered_out, self.filtered_ids
        )

    def _storable(self, value: JSON) -> JSON:
        if isinstance(value, str):
            if len(value) > LONGEST_VALUE:
                self.report_limit(f"a value was cut to {LONGEST_VALUE:,} characters")
            return _UNSTORABLE.sub("", value[:LONGEST_VALUE])
        if isinstance(value, list):
            return [self._storable(each) for each in value]
        if isinstance(value, dict):
            return {field_name(name): self._storable(each) for name, each in value.items()}
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if isinstance(value, int) and abs(value) >= 2**63:
            return str(value)
        return value


def field_name(name: str) -> str:
    return _INVALID_IN_NAME.sub("_", name[:100]) or "_"
