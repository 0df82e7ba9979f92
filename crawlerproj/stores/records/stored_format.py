"""The stored format: its version, its collections and their indexes."""

from collections import defaultdict
from typing import Any

from pymongo import IndexModel

from crawlerproj.core.model.errors import BadInput, Store, Unavailable
from crawlerproj.stores.records.database import Database, Document, insert_once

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


def check_and_upgrade(database: Database, to_restore: bool) -> None:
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
