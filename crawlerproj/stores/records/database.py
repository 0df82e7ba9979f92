"""The MongoDB connection, its indexes and its format version."""

import logging
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from urllib.parse import parse_qsl

from bson.errors import InvalidDocument
from pymongo import IndexModel, MongoClient
from pymongo.collection import Collection as MongoCollection
from pymongo.database import Database as MongoDatabase
from pymongo.errors import (
    BulkWriteError,
    ConfigurationError,
    InvalidURI,
    OperationFailure,
    PyMongoError,
)
from pymongo.uri_parser import split_options

from crawlerproj.core.model.errors import (
    BadInput,
    DiskFull,
    Store,
    Unavailable,
    WriteRefused,
    without_secrets,
)
from crawlerproj.stores.records.in_memory_queries import MemoryFirstDatabase

FORMAT_VERSION = 3
_NAMES = """
    analyses blocks bodies brands calls changes crawlers deliveries embedding entities
    executions handled_messages meta packs pages patterns processing queries rows scope_moves
    signals sitemaps spider_cookies spider_items spider_requests templates texts tokens
    pending_saves robots site_waits url_lists vectors
    summaries summarizing
    alerts index_clearing text_ranges webhook_log
"""
COLLECTIONS = frozenset(_NAMES.split())
Document = dict[str, Any]
Database = MongoDatabase[Document]

logger = logging.getLogger(__name__)
# Without the journal, a killed mongod loses writes that it had acknowledged.
_NEEDED = {"journal": "true", "readPreference": "primary"}
# A failover rolls back what only a minority has, so that is neither acknowledged nor acted on.
_SAFE = {"w": "majority", "readConcernLevel": "majority"}
_USUAL: Document = {
    "serverSelectionTimeoutMS": 4000,
    "connectTimeoutMS": 4000,
    "socketTimeoutMS": 60_000,
    "serverMonitoringMode": "poll",
}
# The driver would take a part of the password for a host, or options for the database's name.
_MISREAD_URI = re.compile(r"[^/]*//[^/?]*(?:[/?][^=]*@|/[^?]*=)")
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


@reports_outages
def open_database(uri: str, *, to_restore: bool = False) -> Database:
    try:
        if not uri.startswith(("mongodb://", "mongodb+srv://")) or _MISREAD_URI.match(uri):
            raise InvalidURI(uri)
        uri = _without_unusable_options(uri)
        client: MongoClient[Document] = MongoClient(uri, tz_aware=True, **_options_beside(uri))
    except (InvalidURI, ValueError) as error:
        raise BadInput(
            "MONGO_URI is not a MongoDB URI such as mongodb://user:password@host:27017/crawlerproj"
            "?replicaSet=rs0, with the password percent-encoded"
        ) from error
    except OSError as error:
        raise BadInput(f"cannot use a file that MONGO_URI names: {error.strerror}") from error
    except ConfigurationError as error:
        raise outage(error) from error
    database = MemoryFirstDatabase(client, client.get_default_database("crawlerproj").name)
    try:
        _prepare(database, to_restore)
    except BaseException:
        client.close()
        raise
    return database


def _without_unusable_options(uri: str) -> str:
    """Name each option that the driver would ignore. Its own warning does not say which."""
    start, _, query = uri.partition("?")
    usable = []
    for option in filter(None, re.split("[&;]", query)):
        try:
            split_options(option)
        except (ConfigurationError, TypeError, ValueError) as error:
            if isinstance(error, InvalidURI) or "@" in option:  # It may be part of a password.
                raise InvalidURI from error
            name = option.partition("=")[0]
            if name.lower().startswith(("tls", "ssl")):  # Going on could send data in the clear.
                raise BadInput(f"{name} in MONGO_URI has an unknown name or value") from None
            logger.warning("%s in MONGO_URI is not used: its name or its value is unknown.", name)
        else:
            usable.append(option)
    return f"{start}?{'&'.join(usable)}" if usable else start


def _options_beside(uri: str) -> Document:
    """Return the client's options that the URI leaves open, and those that it cannot change."""
    given = {name.lower(): value for name, value in parse_qsl(uri.partition("?")[2])}
    for name, needed in _NEEDED.items():
        if given.get(name.lower(), needed) != needed:
            logger.warning("%s in MONGO_URI is not used: crawlerproj needs %s.", name, needed)
    for name, safe in _SAFE.items():
        if given.get(name.lower(), safe) != safe:
            logger.warning(
                "MONGO_URI sets %s: unless it is %s, a failover can lose pages.", name, safe
            )
    usual = {name: value for name, value in (_SAFE | _USUAL).items() if name.lower() not in given}
    return usual | _NEEDED


def _prepare(database: Database, to_restore: bool) -> None:
    marker = database.meta.find_one({"_id": "format"}) or _claim(database)
    if marker.get("version", 0) > FORMAT_VERSION:
        raise Unavailable(
            f"the database at MONGO_URI has format {marker['version']}, and this crawlerproj "
            f"reads up to {FORMAT_VERSION}: upgrade crawlerproj",
            Store.MONGODB,
        )
    if marker.get("restoring") and not to_restore:
        raise Unavailable(
            "a restore of the database (MONGO_URI) is under way or was interrupted: "
            "let it end, or run `restore` again",
            Store.MONGODB,
        )
    # Formats add fields and indexes. PrivateValues encrypts what earlier ones left plain.
    if marker.get("version", 0) < FORMAT_VERSION:
        _create_indexes(database)
        insert_once(database.meta, [{"_id": "format", "version": FORMAT_VERSION}])
        database.meta.update_one({"_id": "format"}, {"$max": {"version": FORMAT_VERSION}})


def _claim(database: Database) -> Document:
    """Refuse a database in which another program uses our collections' names."""
    names = sorted(COLLECTIONS.intersection(database.list_collection_names()))
    taken = [name for name in names if database[name].find_one({}, ["_id"])]
    # Another of our processes may have begun meanwhile, and it writes the marker first.
    marker = database.meta.find_one({"_id": "format"}) or {}
    if taken and not marker:
        raise BadInput(
            f"the database {database.name} (MONGO_URI) has another program's data in "
            f"{', '.join(taken)}, which crawlerproj would write to: name another database"
        )
    return marker


def _create_indexes(database: Database) -> None:
    """Create each collection with all its indexes. To add one later, MongoDB wants 500 MB free."""
    indexes = defaultdict(list)

    def index(collection: str, keys: str | list[str], **options: Any) -> None:
        indexes[collection].append(IndexModel(keys, **options))

    index("crawlers", ["brand", "name"], unique=True)
    index("executions", ["crawler.id", "serial"], unique=True)
    index("executions", ["crawler.id", "kind", "number"])
    index("crawlers", "pass_at", sparse=True)
    index("pages", ["revisit_for", "revisit_at"], sparse=True)
    index("executions", "unfinished_for", unique=True, sparse=True)
    index("executions", "tidy_at", sparse=True)
    index("crawlers", "due_at")
    index("packs", "execution")
    index("executions", "unsettled_for", sparse=True)
    index("pages", ["unprocessed_for", "unprocessed_since"], sparse=True)
    index("processing", "index_behind")
    index("processing", "text_version")
    index("processing", "embedded")
    index("texts", ["crawler", "seq"])
    troubled = {"troubled_for": {"$exists": True}}
    index("texts", ["troubled_for", "_id"], partialFilterExpression=troubled)
    index("entities", "page")
    losing = {"losing_for": {"$type": "string"}}
    index("entities", ["losing_for", "_id"], partialFilterExpression=losing)
    unreported = {"unreported_for": {"$exists": True}}
    index("entities", ["unreported_for", "_id"], partialFilterExpression=unreported)
    index("processing", "unsettled")
    index("processing", "requests.id", sparse=True)
    of_entities = {"entity": {"$exists": True}}
    index("changes", ["crawler", "entity", "id"], partialFilterExpression=of_entities)
    index("changes", ["crawler", "id"], unique=True)
    index("changes", ["crawler", "url", "id"])
    index("rows", ["outcome", "_id"])
    index("rows", ["reason", "_id"], partialFilterExpression={"reason": {"$gt": ""}})
    index("site_waits", "until", expireAfterSeconds=0)
    index("tokens", "hash", unique=True)
    index("queries", "expires_at", expireAfterSeconds=0)
    index("alerts", ["crawler", "closed_at"])
    index("alerts", "open_as", unique=True, sparse=True)
    index("alerts", "messages.due_at")
    index("webhook_log", "expires_at", expireAfterSeconds=0)
    undelivered = {"undelivered_for": {"$exists": True}}
    index("changes", ["undelivered_for", "id"], partialFilterExpression=undelivered)
    index("texts", "keys", sparse=True)
    index("texts", "depends_on", sparse=True)
    for collection, models in indexes.items():
        database[collection].create_indexes(models)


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
