"""The shard keys of the collections that grow with the number of pages."""

from pymongo import ASCENDING, HASHED, timeout

from crawlerproj.core.model.errors import BadInput
from crawlerproj.stores.records.database import Database, reports_outages

# These ids start with their owner's, so a crawler's or an execution's records lie together.
_BY_ID = ("blocks", "bodies", "entities", "pages", "rows", "spider_items", "spider_requests")
# These are logs. Read from several shards, one could show a later entry without an earlier one.
_BY_CRAWLER = ("changes", "texts")
SHARD_KEYS: dict[str, tuple[str, int | str]] = {
    **dict.fromkeys(_BY_ID, ("_id", ASCENDING)),
    **dict.fromkeys(_BY_CRAWLER, ("crawler", HASHED)),
}
_LONGEST_INDEX_BUILD_S = 86_400


@reports_outages
def shard_collections(database: Database) -> None:
    """Shard each collection on its key. Safe to repeat, and while workers run."""
    admin = database.client.admin
    if admin.command("hello").get("msg") != "isdbgrid":
        raise BadInput("MONGO_URI must name the mongos routers of a sharded cluster")
    for name, key in SHARD_KEYS.items():
        with timeout(_LONGEST_INDEX_BUILD_S):
            database[name].create_index([key])
            admin.command("shardCollection", f"{database.name}.{name}", key=dict([key]))
