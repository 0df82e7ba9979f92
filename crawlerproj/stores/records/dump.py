"""Reads and replaces all of the database's records, as BSON."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice

from bson.raw_bson import RawBSONDocument
from pymongo.client_session import ClientSession
from pymongo.errors import OperationFailure, PyMongoError

from crawlerproj.stores.records.changes import Changes
from crawlerproj.stores.records.database import (
    Database,
    Document,
    outage,
    owned_by,
    reports_outages,
)
from crawlerproj.stores.records.stored_format import COLLECTIONS

_FORMAT = {"_id": "format"}
_SNAPSHOT_IS_GONE = (239, 246)
_BATCH_BYTES = 8_000_000
_DELETED_AT_ONCE = 1000  # One command for all would outlast the client's timeout.


class SnapshotExpired(Exception):
    pass


class Dump:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    @reports_outages
    def has_snapshots(self) -> bool:
        hello = self._database.command("hello")
        return hello.get("msg") == "isdbgrid" or "setName" in hello

    @contextmanager
    def snapshot(self) -> Iterator[ClientSession]:
        with self._database.client.start_session(snapshot=True) as session:
            yield session

    def read(self, name: str, snapshot: ClientSession | None = None) -> Iterator[bytes]:
        """Yield a collection's documents in the order of their ids, many at a time."""
        try:
            yield from self._database[name].find_raw_batches(sort=[("_id", 1)], session=snapshot)
        except PyMongoError as error:
            if isinstance(error, OperationFailure) and error.code in _SNAPSHOT_IS_GONE:
                raise SnapshotExpired from error
            raise outage(error) from error

    @reports_outages
    def encrypted_sample(self) -> str | None:
        """Return something that is still needed and that only the secret key opens."""
        database, token = self._database, {"$regex": "^gAAAA"}
        for field in ("sealed", "private"):
            if crawler := database.crawlers.find_one({field: token}, [field]):
                return str(crawler[field])
        for execution in self.unfinished_executions():
            if request := database.spider_requests.find_one(
                owned_by(execution) | {"payload": {"$gt": b""}}
            ):
                return str(request["payload"].decode())
        return None

    @reports_outages
    def crawlers(self) -> list[str]:
        return [crawler["_id"] for crawler in self._database.crawlers.find({}, [])]

    @reports_outages
    def unfinished_executions(self) -> list[str]:
        found = self._database.executions.find({"unfinished_for": {"$exists": True}}, [])
        return [execution["_id"] for execution in found]

    @reports_outages
    def has_data(self) -> bool:
        """Tell whether a restore would lose anything. One that was interrupted left nothing."""
        database = self._database
        return not database.meta.find_one(_FORMAT | {"restoring": True}) and any(
            database[name].find_one({}, []) for name in ("crawlers", "brands", "tokens")
        )

    @reports_outages
    def is_being_processed(self) -> bool:
        held = {"holder": {"$ne": None}, "until": {"$gt": datetime.now(UTC)}}
        names = ("processing", "embedding", "deliveries")
        return any(self._database[name].find_one(held, []) for name in names)

    @reports_outages
    def begin_restore(self) -> None:
        """Delete all records. Nothing but another restore opens the database until this ends."""
        self._database.meta.update_one(_FORMAT, {"$set": {"restoring": True}})
        # The collections stay, with their indexes and shard keys.
        for name in COLLECTIONS:
            others: Document = {"_id": {"$ne": "format"}} if name == "meta" else {}
            found = self._database[name].find(others, ["_id"], batch_size=_DELETED_AT_ONCE)
            while ids := [document["_id"] for document in islice(found, _DELETED_AT_ONCE)]:
                self._database[name].delete_many({"_id": {"$in": ids}})

    @reports_outages
    def write(self, name: str, documents: Iterable[RawBSONDocument]) -> None:
        collection = self._database.get_collection(name)
        batch: list[RawBSONDocument] = []
        size = 0
        for document in documents:
            if not (name == "meta" and document["_id"] == "format"):
                batch.append(document)
            if (size := size + len(document.raw)) > _BATCH_BYTES:
                collection.insert_many(batch)
                batch, size = [], 0
        if batch:
            collection.insert_many(batch)

    @reports_outages
    def end_restore(self, version: int) -> None:
        Changes(self._database).skip_lost_ids()
        # A summary may have been read at another moment than the records that it sums up.
        self._database.summaries.delete_many({})
        self._database.summarizing.update_many({}, {"$set": {"requested": True}})
        self._database.meta.replace_one(_FORMAT, {"version": version})

    def close(self) -> None:
        self._database.client.close()
