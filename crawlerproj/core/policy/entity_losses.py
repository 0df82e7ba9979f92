"""Keeps what a page has stopped saying until the guard has judged it, and judges how much it is."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from crawlerproj.core.model.entity import JSON, Entity
from crawlerproj.core.model.occurrence import UNKNOWN_VERSION, WHOLE, Loss, Occurrence, PageVersion
from crawlerproj.core.policy.entity_merge import merged, sources
from crawlerproj.core.policy.field_paths import dropped, missing_paths, restored, value_at

FEWEST_HELD = 5


def updated(
    old: Occurrence | None,
    found: Entity | None,
    version: PageVersion,
    loss: Loss,
    defaulted: Collection[str] = (),
) -> Occurrence | None:
    """Return the occurrence after its page was read, with `loss` on whatever is newly missing.

    A default has no version. It is no loss itself, and one that replaces a real value is.
    """
    is_guarded = old is not None and (bool(old.losses) or not old.is_new)
    if found is None:
        return replace(old, losses={WHOLE: loss} | old.losses) if old and is_guarded else None
    fields, references, losses = found.fields, found.references, {}
    if old and is_guarded:
        had = {k: v for k, v in old.entity.fields.items() if old.versions.get(k) != UNKNOWN_VERSION}
        has = {k: v for k, v in found.fields.items() if k not in defaulted}
        for path in missing_paths(had, has):
            fields = restored(fields, had, path)
            losses[path] = old.losses.get(path, loss)
            if ids := old.entity.references.get(path):
                references = references | {path: ids}
    versions = {}
    for name, value in fields.items():
        if name in defaulted and name not in losses:
            versions[name] = UNKNOWN_VERSION
        elif old and old.version_of(name).hash and old.entity.fields.get(name) == value:
            versions |= {k: v for k, v in old.versions.items() if k.partition(".")[0] == name}
        else:
            versions |= {name: version} | (_unchanged_members(old, name, value) if old else {})
    return Occurrence(replace(found, fields=fields, references=references), versions, losses)


def _unchanged_members(old: Occurrence, name: str, value: JSON) -> dict[str, PageVersion]:
    before = old.entity.fields.get(name)
    if not (isinstance(before, dict) and isinstance(value, dict)):
        return {}
    same = (f"{name}.{key}" for key in value if before.get(key) == value[key])
    return {path: old.version_of(path) for path in same}


def without(occurrence: Occurrence, paths: Collection[str]) -> Occurrence | None:
    """Return the occurrence with these losses applied, or None if nothing is left of it."""
    if WHOLE in paths:
        return None
    entity, fields = occurrence.entity, occurrence.entity.fields
    for path in paths:
        fields = dropped(fields, path)
    references = {name: ids for name, ids in entity.references.items() if name not in paths}
    return replace(
        occurrence,
        entity=replace(entity, fields=fields, references=references),
        versions={k: v for k, v in occurrence.versions.items() if k.partition(".")[0] in fields},
        losses={path: loss for path, loss in occurrence.losses.items() if path not in paths},
    )


def entity_losses(occurrences: Sequence[Occurrence]) -> dict[str, Loss]:
    """Return what the merged entity would lose. A value that another page gives too is not lost."""
    paths = [WHOLE]
    if left := [rest for each in occurrences if (rest := without(each, each.losses))]:
        before, after = merged(occurrences).fields, merged(left).fields
        paths = list(missing_paths(before, after))
        # Falling back on another page's older value loses the right one too.
        paths += [
            name
            for name, source in sources(occurrences).items()
            if source.losses.keys() & {WHOLE, name}
            and after.get(name) != before[name]
            and not any(path.partition(".")[0] == name for path in paths)
        ]
    found = {path: list(_behind(path, occurrences)) for path in paths}
    return {path: max(losses, key=_kept_then_latest) for path, losses in found.items() if losses}


def _kept_then_latest(loss: Loss) -> tuple[bool, int]:
    return loss.is_kept, loss.serial


def _behind(path: str, occurrences: Sequence[Occurrence]) -> Iterable[Loss]:
    for each in occurrences:
        yield from (loss for own, loss in each.losses.items() if leads_to(each, own, path))


def leads_to(occurrence: Occurrence, own: str, path: str) -> bool:
    """Tell whether the occurrence's loss of `own` has a part in its entity's loss of `path`."""
    if WHOLE in occurrence.losses:
        return own == WHOLE and value_at(occurrence.entity.fields, path) is not None
    return f"{own}.".startswith(f"{path}.") or path.startswith(f"{own}.")


def is_too_many(lost: int, total: int, most_percent: float) -> bool:
    """Apply the owner's share. A few are never too many, unless the owner allows none."""
    return lost * 100 > total * most_percent and (lost >= FEWEST_HELD or not most_percent)


def described_sources(occurrences: Sequence[Occurrence]) -> dict[str, JSON]:
    """Return the page and the version that each value came from, and whether it is held."""
    lost = {path.partition(".")[0] for path in entity_losses(occurrences)}
    return {
        name: {
            "url": each.entity.url,
            "hash": each.version_of(name).hash,
            "stored_at": each.version_of(name).stored_at,
            "held": name in lost or WHOLE in lost,
        }
        for name, each in sources(occurrences).items()
    }
