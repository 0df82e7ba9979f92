"""Deletes the packs that a process stored but never recorded, because it crashed."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, islice

from crawlerproj.control.coordinator.retention import GRACE, unused_among
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.content_store import StoredObject
from crawlerproj.stores.records.pack_names import PackOwner, owner_of

_AT_ONCE = 1000


def collect_orphans(backends: Backends, now: datetime, prefix: str) -> Iterator[list[StoredObject]]:
    """Go through the objects under `prefix` in batches, and yield those deleted from each."""
    objects = backends.store.objects(prefix)
    while batch := list(islice(objects, _AT_ONCE)):
        old = [(o, each) for each in batch if now - each.at >= GRACE and (o := owner_of(each.key))]
        orphans = [
            orphan
            for crawler, packs in groupby(old, lambda pair: pair[0].crawler)
            for orphan in _orphans_among(backends, crawler, list(packs), now)
        ]
        for orphan in orphans:
            backends.store.delete(orphan.key)
        yield orphans


def _orphans_among(
    backends: Backends, crawler_id: str, packs: list[tuple[PackOwner, StoredObject]], now: datetime
) -> list[StoredObject]:
    records, ours = backends.records, backends.records.bodies.database_tag
    recorded = records.bodies.recorded_among(crawler_id, [pack.key for _, pack in packs])
    if not (packs := [(owner, pack) for owner, pack in packs if pack.key not in recorded]):
        return []
    if (crawler := records.crawlers.with_id(crawler_id)) is None:
        return [pack for owner, pack in packs if owner.database == ours]
    writing = records.executions.still_writing(crawler_id, now)
    known = records.executions.ids_of(crawler, {owner.serial for owner, _ in packs})
    orphans = [
        pack
        for owner, pack in packs
        if owner.serial not in writing
        and (owner.database == ours if owner.database else owner.serial in known)
    ]
    # A dump that was taken while workers ran can have a page without its pack's record.
    unused = unused_among(records, crawler, {pack.key for pack in orphans}) if orphans else set()
    return [pack for pack in orphans if pack.key in unused]
