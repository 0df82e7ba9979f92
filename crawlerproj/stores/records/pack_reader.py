"""Reads stored bodies, fetching records that lie close together in a pack with one request."""

from collections.abc import Collection, Iterator

from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.records.content_store import ContentStore

_WIDEST_GAP = 256_000
_LONGEST_READ = 16_000_000


def records_at(store: ContentStore, wanted: Collection[BodyLocation]) -> dict[BodyLocation, bytes]:
    """Return the WARC record at each location, leaving out those whose pack is missing."""
    records: dict[BodyLocation, bytes] = {}
    for run in _runs(wanted):
        start, end = run[0].offset, run[-1].offset + run[-1].length
        try:
            data = store.read(BodyLocation(run[0].pack, start, end - start))
        except NotFound:
            continue
        records |= {at: data[at.offset - start : at.offset - start + at.length] for at in run}
    return records


def _runs(wanted: Collection[BodyLocation]) -> Iterator[list[BodyLocation]]:
    run: list[BodyLocation] = []
    for at in sorted(set(wanted), key=lambda at: (at.pack, at.offset)):
        if run and (
            at.pack != run[0].pack
            or at.offset - run[-1].offset - run[-1].length > _WIDEST_GAP
            or at.offset + at.length - run[0].offset > _LONGEST_READ
        ):
            yield run
            run = []
        run.append(at)
    if run:
        yield run
