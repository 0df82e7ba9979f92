"""Merges the occurrences of an entity, and compares two states of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from crawlerproj.core.model.entity import JSON, Entity
from crawlerproj.core.model.occurrence import WHOLE, Occurrence

_EMPTY: tuple[object, ...] = (None, "", [], {})


def merged(occurrences: Sequence[Occurrence]) -> Entity:
    if len(occurrences) == 1:
        return occurrences[0].entity
    best, *others = (each.entity for each in _fullest_first(occurrences))
    latest = {name: each.entity.fields[name] for name, each in sources(occurrences).items()}
    references = {name: dict.fromkeys(ids) for name, ids in best.references.items()}
    for other in others:
        for name, ids in other.references.items():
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
            if name not in chosen or _recency(each, name) > _recency(chosen[name], name):
                chosen[name] = each
    return chosen


def _recency(occurrence: Occurrence, name: str) -> tuple[bool, int]:
    return not occurrence.has_lost(name), occurrence.version_of(name).serial


def _fullest_first(occurrences: Sequence[Occurrence]) -> list[Occurrence]:
    return sorted(
        occurrences, key=lambda e: (WHOLE in e.losses, -len(filled(e.entity.fields)), e.entity.url)
    )


def filled(fields: Mapping[str, JSON]) -> dict[str, JSON]:
    return {name: value for name, value in fields.items() if value not in _EMPTY}


def missing_paths(old: Mapping[str, JSON], new: Mapping[str, JSON]) -> Iterator[str]:
    """Yield the outermost paths that have a value in `old` alone. No field's name has a dot."""
    for name, value in filled(old).items():
        if (now := new.get(name)) in _EMPTY:
            yield name
        elif isinstance(value, dict) and isinstance(now, dict):
            inner = (path for path in missing_paths(value, now) if not path.startswith("@"))
            yield from (f"{name}.{path}" for path in inner)


def value_at(fields: JSON, path: str) -> JSON:
    """Return the value at the path, or None if it is empty."""
    for name in path.split(".") if path else ():
        fields = fields.get(name) if isinstance(fields, dict) else None
    return None if fields in _EMPTY else fields


def with_value(fields: Mapping[str, JSON], path: str, value: JSON) -> dict[str, JSON]:
    """Return a copy with the value at the path, or without the path if the value is None."""
    name, _, rest = path.partition(".")
    if rest:
        inner = fields.get(name)
        value = with_value(inner, rest, value) if isinstance(inner, dict) else inner
    changed = {**fields, name: value}
    return {key: each for key, each in changed.items() if key != name or each is not None}


def field_changes(before: Entity | None, after: Entity | None) -> dict[str, JSON]:
    old, new = (filled(each.fields) if each else {} for each in (before, after))
    return {
        name: {"before": old.get(name), "after": new.get(name)}
        for name in old | new
        if old.get(name) != new.get(name)
    }
