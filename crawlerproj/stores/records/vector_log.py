"""Stores each crawler's vectors in numbered batches, as a log that search indexes follow."""

from collections.abc import Collection, Iterator

from crawlerproj.stores.records.database import (
    Database,
    insert_once,
    owned_after,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)
from crawlerproj.stores.search.index_contract import VectorBatch


class VectorLog:
    """A space holds one model's vectors. It is replaced by a new one to drop those out of use."""

    def __init__(self, database: Database) -> None:
        self._batches = database.vectors

    @reports_outages
    def append(self, crawler: str, space: str, batch: VectorBatch) -> bool:
        """Store the batch. Return False if another process has used its number."""
        document = {
            "_id": owned_id(owned_id(crawler, space), f"{batch.number:012}"),
            "keys": list(batch.vectors),
            "vectors": b"".join(batch.vectors.values()),
        }
        return not insert_once(self._batches, [document])

    def after(self, crawler: str, space: str, number: int) -> Iterator[VectorBatch]:
        for batch in paged(self._batches, owned_after(owned_id(crawler, space), f"{number:012}")):
            keys, data = batch["keys"], batch["vectors"]
            size = len(data) // len(keys)
            vectors = {key: data[n * size : (n + 1) * size] for n, key in enumerate(keys)}
            yield VectorBatch(int(batch["_id"].rpartition(" ")[2]), vectors)

    @reports_outages
    def last_number(self, crawler: str, space: str) -> int:
        last = self._batches.find_one(owned_by(owned_id(crawler, space)), [], sort=[("_id", -1)])
        return int(last["_id"].rpartition(" ")[2]) if last else 0

    @reports_outages
    def delete_all(self, crawler: str, *, keep: Collection[str] = ()) -> None:
        kept = [owned_by(owned_id(crawler, space)) for space in keep]
        self._batches.delete_many(owned_by(crawler) | ({"$nor": kept} if kept else {}))
