"""What all collections share: MongoDB's errors as ours, ids by owner, and paged reads."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from bson.errors import InvalidDocument
from pymongo.collection import Collection as MongoCollection
from pymongo.database import Database as MongoDatabase
from pymongo.errors import BulkWriteError, OperationFailure, PyMongoError

from crawlerproj.core.model.errors import (
    DiskFull,
    Store,
    Unavailable,
    WriteRefused,
    without_secrets,
)

Document = dict[str, Any]
Database = MongoDatabase[Document]

_DUPLICATE_KEY = 11000
_OUT_OF_DISK_SPACE = 14031
# These codes blame the document: a bad value, deep nesting, failed validation, or too many bytes.
_REFUSED_FOR_GOOD = frozenset({2, 15, 121, 10334, 17280, 17419, 17420})
_PAGE = 500
_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")


def reports_outages(method: Callable[_Params, _Result]) -> Callable[_Params, _Result]:
    @wraps(method)
    def guarded(*args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        try:
            return method(*args, **kwargs)
        except PyMongoError as error:
            raise outage(error) from error
        except (InvalidDocument, OverflowError, UnicodeEncodeError) as error:
            raise _refusal(str(error)) from error

    return guarded


def _refusal(cause: str) -> WriteRefused:
    printable = cause[:200].encode(errors="replace").decode()
    return WriteRefused(f"MongoDB (MONGO_URI) refuses the record: {printable}", Store.MONGODB)


def outage(error: PyMongoError) -> Unavailable:
    details = (isinstance(error, OperationFailure) and error.details) or {}
    for failure in details.get("writeErrors", [details]):
        if failure.get("code") in _REFUSED_FOR_GOOD:
            return _refusal(failure.get("errmsg", ""))
    cause = re.split(r" \(configured timeouts|, Timeout: |, full error", str(error))[0]
    if details.get("code") == _OUT_OF_DISK_SPACE:
        cause = cause.rpartition(" :: ")[2]
        message = f"the disk of MongoDB (MONGO_URI) is too full for this: {cause[:300]}"
        return DiskFull(message, Store.MONGODB)
    message = f"cannot use MongoDB (MONGO_URI): {without_secrets(cause)[:300]}"
    return Unavailable(message, Store.MONGODB)


def streamed(cursor: Iterable[Document]) -> Iterator[Document]:
    try:
        yield from cursor
    except PyMongoError as error:
        raise outage(error) from error


def paged(
    collection: MongoCollection[Document],
    query: Document,
    *,
    by: str = "_id",
    fields: Sequence[str] | Document | None = None,
    most: int = 0,
) -> Iterator[Document]:
    """Yield the matching documents with a new query for each batch, so the reader may be slow.

    MongoDB closes a cursor that has been idle for ten minutes.
    """
    left = most or sys.maxsize
    while size := min(left, _PAGE):
        batch = list(streamed(collection.find(query, fields, batch_size=size).sort(by).limit(size)))
        left = left - size if len(batch) == size else 0
        if left:
            query = query | {by: query[by] | {"$gt": batch[-1][by]}}
        yield from batch


def values_of(collection: MongoCollection[Document], field: str, query: Document) -> set[str]:
    """Return a field's distinct values, even if they would overflow the reply of `distinct`."""
    groups = collection.aggregate([{"$match": query}, {"$group": {"_id": f"${field}"}}])
    return {group["_id"] for group in groups if group["_id"] is not None}


def has_at_least(collection: MongoCollection[Document], owner: str, count: int) -> bool:
    return collection.count_documents(owned_by(owner), limit=count) == count


def clock_number(at: datetime | None = None) -> int:
    """Return the time in microseconds, for a number that a restored database has not lost."""
    return int((at or datetime.now(UTC)).timestamp() * 1_000_000)


def marked_for(collection: MongoCollection[Document], mark: str) -> list[str]:
    """Return the crawlers that the documents name in this indexed field."""
    crawlers: list[str] = collection.distinct(mark, {mark: {"$gt": ""}})
    if not collection.database.client.is_mongos:
        return crawlers
    # `distinct` also sees the old copies that a shard keeps of documents that have moved.
    return [crawler for crawler in crawlers if collection.find_one({mark: crawler}, [])]


def owned_id(owner: str, name: str) -> str:
    """Return an id that starts with its owner's, so the `_id` index can list an owner's records."""
    return f"{owner} {name}"


def owned_among(owner: str, names: Collection[str]) -> Iterator[Document]:
    """Yield conditions that together match these ids, each small enough for one command."""
    ids = [owned_id(owner, name) for name in names]
    return ({"$in": ids[start : start + 1000]} for start in range(0, len(ids), 1000))


def owned_by(owner: str) -> Document:
    return {"_id": {"$gte": f"{owner} ", "$lt": f"{owner}!"}}


def owned_after(owner: str, name: str) -> Document:
    return {"_id": {"$gt": owned_id(owner, name), "$lt": f"{owner}!"}}


def insert_once(collection: MongoCollection[Document], documents: Sequence[Document]) -> list[int]:
    """Insert the documents that are not there yet; return the positions of those that were."""
    try:
        if documents:
            collection.insert_many(documents, ordered=False)
    except BulkWriteError as error:
        return duplicates_in(error)
    return []


def duplicates_in(error: BulkWriteError) -> list[int]:
    details: Mapping[str, Any] = error.details
    failures = details["writeErrors"]
    if details.get("writeConcernErrors") or any(f["code"] != _DUPLICATE_KEY for f in failures):
        raise error
    return [failure["index"] for failure in failures]
