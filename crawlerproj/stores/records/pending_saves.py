"""Saves several crawlers as one, although a standalone MongoDB has no transactions.

All the writes go into one document first, and inserting that is what saves them. Whoever next reads
a crawler carries them out, in case the process that began has died.
"""

import zlib
from collections.abc import Mapping
from contextlib import suppress

import bson
from pymongo import DeleteOne, InsertOne, UpdateOne
from pymongo.errors import BulkWriteError

from crawlerproj.core.model.errors import BadInput, WriteRefused
from crawlerproj.stores.records.database import Database, Document, duplicates_in, reports_outages

_MOST_BYTES = 16_000_000


class PendingSaves:
    def __init__(self, database: Database) -> None:
        self._crawlers = database.crawlers
        self._pending = database.pending_saves
        self._meta = database.meta

    def save(self, fields_by_id: Mapping[str, Document]) -> None:
        """Set the fields of all these crawlers, or of none. WriteRefused means none."""
        self._carry_out(self.commit(fields_by_id))

    def commit(self, fields_by_id: Mapping[str, Document]) -> Document:
        counter = self._meta.find_one_and_update(
            {"_id": "saves"}, {"$inc": {"last": 1}}, upsert=True, return_document=True
        )
        assert counter
        number, writes = counter["last"], []
        for crawler, fields in fields_by_id.items():
            after = fields | {"save_number": number}
            stored = self._crawlers.find_one({"_id": crawler})
            before = stored and {key: stored.get(key) for key in after}
            writes.append({"id": crawler, "before": before, "after": after})
        packed = zlib.compress(bson.encode({"writes": writes}))
        if len(packed) > _MOST_BYTES:
            raise BadInput("these crawlers are too many or too large to save as one: split them")
        pending = {"_id": number, "writes": packed}
        self._pending.insert_one(pending)
        return pending

    def finish(self) -> None:
        """Carry out the saves that are not complete yet."""
        for pending in self._pending.find().sort("_id"):
            with suppress(WriteRefused):
                self._carry_out(pending)

    def _carry_out(self, pending: Document) -> None:
        """Several processes may do this at once, and again after a crash."""
        writes = _writes_in(pending)
        try:
            self._write(writes)
        except WriteRefused:
            self._crawlers.bulk_write([_undoing(**write) for write in writes])
            self._pending.delete_one({"_id": pending["_id"]})
            raise
        self._pending.delete_one({"_id": pending["_id"]})

    @reports_outages
    def _write(self, writes: list[Document]) -> None:
        try:
            self._crawlers.bulk_write([_doing(**write) for write in writes], ordered=False)
        except BulkWriteError as error:
            duplicates_in(error)


def _writes_in(pending: Document) -> list[Document]:
    return list(bson.decode(zlib.decompress(pending["writes"]))["writes"])


def _doing(id: str, before: Document | None, after: Document) -> InsertOne[Document] | UpdateOne:
    if before is None:
        return InsertOne({"_id": id, **after})
    # The number keeps a repeat from overwriting what was saved since.
    not_yet = {"$not": {"$gte": after["save_number"]}}
    return UpdateOne({"_id": id, "save_number": not_yet}, {"$set": after})


def _undoing(id: str, before: Document | None, after: Document) -> DeleteOne | UpdateOne:
    written = {"_id": id, "save_number": after["save_number"], "revision": after["revision"]}
    return DeleteOne(written) if before is None else UpdateOne(written, {"$set": before})
