"""Keeps what a page has stopped saying until the guard has judged it, and judges how much it is."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.occurrence import WHOLE, Loss, Occurrence, PageVersion
from crawlerproj.core.policy.entity_merge import merged, missing_paths, value_at, with_value

FEWEST_HELD = 5


def updated(
    old: Occurrence | None, found: Entity | None, version: PageVersion, loss: Loss
) -> Occurrence | None:
    """Return the occurrence after its page was read, with `loss` on whatever is newly missing."""
    if old is None or (old.is_new and not old.losses):
        return Occurrence(found, _versions(old, found, version)) if found else None
    if found is None:
        return replace(old, losses={WHOLE: loss} | old.losses)
    fields, references, losses = found.fields, found.references, {}
    for path in missing_paths(old.entity.fields, found.fields):
        fields = with_value(fields, path, value_at(old.entity.fields, path))
        losses[path] = old.losses.get(path, loss)
        if ids := old.entity.references.get(path):
            references = references | {path: ids}
    entity = replace(found, fields=fields, references=references)
    return Occurrence(entity, _versions(old, entity, version), losses)


def _versions(old: Occurrence | None, new: Entity, version: PageVersion) -> dict[str, PageVersion]:
    versions = dict.fromkeys(new.fields, version)
    if old:
        same = (name for name in old.versions if old.entity.fields[name] == new.fields.get(name))
        versions |= {name: old.versions[name] for name in same if name in versions}
    return versions


def without(occurrence: Occurrence, paths: Collection[str]) -> Occurrence | None:
    """Return the occurrence with these losses applied, or None if nothing is left of it."""
    if WHOLE in paths:
        return None
    entity, fields = occurrence.entity, occurrence.entity.fields
    for path in paths:
        fields = with_value(fields, path, None)
    references = {name: ids for name, ids in entity.references.items() if name not in paths}
    return replace(
        occurrence,
        entity=replace(entity, fields=fields, references=references),
        versions={name: each for name, each in occurrence.versions.items() if name in fields},
        losses={path: loss for path, loss in occurrence.losses.items() if path not in paths},
    )


def entity_losses(occurrences: Sequence[Occurrence]) -> dict[str, Loss]:
    """Return what the merged entity would lose. A value that another page gives is not lost."""
    left = [rest for each in occurrences if (rest := without(each, each.losses))]
    paths = missing_paths(merged(occurrences).fields, merged(left).fields) if left else [WHOLE]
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
