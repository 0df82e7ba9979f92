"""Merges the occurrences of an entity, and compares two states of it."""

from collections.abc import Sequence
from dataclasses import replace

from crawlerproj.core.model.entity import JSON, Entity
from crawlerproj.core.model.occurrence import WHOLE, Occurrence
from crawlerproj.core.policy.field_paths import filled


def merged(occurrences: Sequence[Occurrence]) -> Entity:
    if len(occurrences) == 1:
        return occurrences[0].entity
    ordered = _fullest_first(occurrences)
    best = next((each for each in ordered if WHOLE not in each.losses), ordered[0]).entity
    latest = {name: _latest(name, each, ordered) for name, each in sources(ordered).items()}
    references = {name: dict.fromkeys(ids) for name, ids in best.references.items()}
    for other in ordered:
        for name, ids in other.entity.references.items():
            references.setdefault(name, {}).update(dict.fromkeys(ids))
    return replace(
        best,
        fields=best.fields | latest,
        references={name: list(ids) for name, ids in references.items()},
    )


def sources(occurrences: Sequence[Occurrence]) -> dict[str, Occurrence]:
    """Return the occurrence that gives each filled field its value.

    The value that came latest wins. Within one execution, the page with most fields does.
    """
    chosen: dict[str, Occurrence] = {}
    for each in _fullest_first(occurrences):
        for name in filled(each.entity.fields):
            if name not in chosen or _is_later(name, each, chosen[name]):
                chosen[name] = each
    return chosen


def _latest(name: str, source: Occurrence, occurrences: Sequence[Occurrence]) -> JSON:
    """Return the source's value. In an object, another page may have changed a member later."""
    value = source.entity.fields[name]
    if not (isinstance(value, dict) and any(f"{name}.{key}" in source.versions for key in value)):
        return value
    value, given_by = dict(value), dict.fromkeys(value, source)
    for each in occurrences:
        if isinstance(theirs := each.entity.fields.get(name), dict):
            for key in filled(theirs).keys() & value.keys():
                if _is_later(f"{name}.{key}", each, given_by[key]):
                    value[key], given_by[key] = theirs[key], each
    return value


def _is_later(path: str, one: Occurrence, other: Occurrence) -> bool:
    return one.version_of(path).serial > other.version_of(path).serial


def _fullest_first(occurrences: Sequence[Occurrence]) -> list[Occurrence]:
    return sorted(occurrences, key=lambda each: (-len(filled(each.entity.fields)), each.entity.url))


def field_changes(before: Entity | None, after: Entity | None) -> dict[str, JSON]:
    old, new = (filled(each.fields) if each else {} for each in (before, after))
    return {
        name: {"before": old.get(name), "after": new.get(name)}
        for name in old | new
        if old.get(name) != new.get(name)
    }
