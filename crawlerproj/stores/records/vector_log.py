"""Stores each crawler's vectors in numbered batches, as a log that search indexes follow."""

from collections.abc import Collection, Iterator, Mapping

from crawlerproj.stores.records.database import (
    Database,
    Document,
    clock_number,
    insert_once,
    owned_after,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)
from crawlerproj.stores.search.index_contract import VectorBatch


class VectorLog:
    """A space holds one model's vectors. It is replaced by a new one to drop those out of use.

    A batch's id follows from the number of the one before, so two writers cannot both append. Its
    own number is from the clock, so a restored database never repeats one that it has lost.
    """

    def __init__(self, database: Database) -> None:
        self._batches = database.vectors

    @reports_outages
    def append(self, crawler: str, space: str, after: int, vectors: Mapping[int, bytes]) -> int:
        """Store a batch and return its number, or 0 if another batch follows `after` already."""
        number = max(after + 1, clock_number())
        document = {
            "_id": _id_of(crawler, space, after + 1),
            "number": number,
            "keys": list(vectors),
            "vectors": b"".join(vectors.values()),
        }
        return 0 if insert_once(self._batches, [document]) else number

    def after(self, crawler: str, space: str, number: int) -> Iterator[VectorBatch]:
        for batch in paged(self._batches, owned_after(owned_id(crawler, space), f"{number:012}")):
            keys, data = batch["keys"], batch["vectors"]
            size = len(data) // len(keys)
            vectors = {key: data[n * size : (n + 1) * size] for n, key in enumerate(keys)}
            yield VectorBatch(_number_of(batch), vectors)

    @reports_outages
    def last_number(self, crawler: str, space: str, *, up_to: int | None = None) -> int:
        ids = owned_by(owned_id(crawler, space))["_id"]
        ids |= {"$lte": _id_of(crawler, space, up_to)} if up_to else {}
        last = self._batches.find_one({"_id": ids}, ["number"], sort=[("_id", -1)])
        return _number_of(last) if last else 0

    def has_batch(self, crawler: str, space: str, number: int) -> bool:
        return self.last_number(crawler, space, up_to=number) == number

    @reports_outages
    def delete_all(self, crawler: str, *, keep: Collection[str] = ()) -> None:
        kept = [owned_by(owned_id(crawler, space)) for space in keep]
        self._batches.delete_many(owned_by(crawler) | ({"$nor": kept} if kept else {}))


def _id_of(crawler: str, space: str, number: int) -> str:
    return owned_id(owned_id(crawler, space), f"{number:012}")


def _number_of(batch: Document) -> int:
    """Earlier releases counted up from 1, so a batch's id was its number."""
    return int(batch.get("number") or batch["_id"].rpartition(" ")[2])
