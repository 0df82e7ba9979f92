"""Lets old versions of pages expire after KEEP_VERSIONS_DAYS, and frees their bytes."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from hashlib import blake2b

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.body_index import PackAge, StoredPack
from crawlerproj.stores.records.pack_names import owner_of, pack_key
from crawlerproj.stores.records.pack_reader import records_at

_PACKS_AT_ONCE = 20


def expire_versions(backends: Backends, crawler: Crawler, now: datetime) -> Iterator[int]:
    """Replace each old pack that has expired bodies by a copy without them.

    Yield the expired bytes after each batch. The old pack is only marked as unused, so whoever
    still has a location in it can read it, and keeps it by recording that location.
    """
    if (days := backends.settings.keep_versions_days) is None:
        return
    records, before = backends.records, now - timedelta(days=days)
    writing = records.executions.still_writing(crawler.id, now)
    executions = records.executions.ids_with_rows(crawler)
    records.old_versions.expire(crawler.id, executions, before)
    old = [p for p in records.bodies.packs_of(crawler.id) if p.stored_at < before]
    needed = records.old_versions.needed(crawler.id, executions) if old else {}
    spare = [
        (pack, owner.serial, size)
        for pack in old
        if not pack.unused_since
        and (owner := owner_of(pack.key))
        and not (owner.serial in writing and writing[owner.serial].is_unfinished)
        and (size := pack.size - sum(body.length for body in needed.get(pack.key, ()))) > 0
    ]
    made = set[str]()  # After a crash, a copy may be among the spare packs too.
    for start in range(0, len(spare), _PACKS_AT_ONCE):
        moves: dict[BodyLocation, BodyLocation] = {}
        replaced: dict[str, int] = {}
        for pack, serial, size in spare[start : start + _PACKS_AT_ONCE]:
            bodies = sorted(needed.get(pack.key, ()), key=lambda body: body.offset)
            if (copies := _copy(backends, crawler, pack, serial, bodies)) is not None:
                moves |= copies
                made.update(copy.pack for copy in copies.values())
                replaced[pack.key] = size
        records.old_versions.move(crawler.id, executions, moves)
        for key in replaced.keys() - made:
            records.bodies.mark_unused(crawler.id, key, now)
        yield sum(replaced.values())


def _copy(
    backends: Backends, crawler: Crawler, pack: PackAge, serial: int, bodies: list[BodyLocation]
) -> dict[BodyLocation, BodyLocation] | None:
    """Store these bodies in a new pack and return their places, or None if the pack is damaged."""
    index, found = backends.records.bodies, records_at(backends.store, bodies)
    if any(len(found.get(body, b"")) != body.length for body in bodies):
        return None
    # Two processes that make the same copy write the same object.
    token = blake2b(repr(bodies).encode(), digest_size=8).hexdigest()
    key, size, moves = pack_key(crawler, serial, token, index.database_tag), 0, {}
    for body in bodies:
        moves[body] = BodyLocation(key, size, body.length)
        size += body.length
    if bodies:
        index.mark_unused(crawler.id, key, None)
        backends.store.put(key, b"".join(found[body] for body in bodies))
        index.add([StoredPack(key, crawler.id, pack.execution, size)], {}, at=pack.stored_at)
    return moves
