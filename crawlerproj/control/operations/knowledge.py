"""Reads the processor's results for a crawler: entities and problems."""

from collections.abc import Iterator
from dataclasses import replace

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import Entity
from crawlerproj.stores.backends import Backends


def entities(
    backends: Backends, crawler: Crawler, *, type: str | None = None, after: str = ""
) -> Iterator[Entity]:
    return map(merged, backends.records.entities.of_crawler(crawler.id, type=type, after=after))


def merged(occurrences: list[Entity]) -> Entity:
    """Merge an entity's occurrences. The one with most fields wins, and others fill its gaps."""
    best, *others = sorted(occurrences, key=lambda entity: -len(_filled(entity)))
    fields, references = dict(best.fields), dict(best.references)
    for other in others:
        fields |= {
            name: other.fields[name] for name in _filled(other) if fields.get(name) in _EMPTY
        }
        for name, ids in other.references.items():
            references[name] = list(dict.fromkeys([*references.get(name, []), *ids]))
    return replace(best, fields=fields, references=references)


_EMPTY: tuple[object, ...] = (None, "", [])


def _filled(entity: Entity) -> list[str]:
    return [name for name, value in entity.fields.items() if value not in _EMPTY]


def problem_as_json(problem: tuple[str, str, str]) -> dict[str, object]:
    return dict(zip(("url", "reason", "detail"), problem, strict=True))


def entity_as_json(entity: Entity) -> dict[str, object]:
    return {name: getattr(entity, name) for name in entity.__slots__}
