"""A home whose MongoDB is the router of two shards. TEST_MONGO=sharded gives it to all tests."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

from pymongo import MongoClient

from crawlerproj.stores.local.local_servers import LocalMongo
from crawlerproj.stores.records.mongo_connection import open_database
from crawlerproj.stores.records.sharding import SHARD_KEYS, shard_collections
from tests.support.clusters import ReplicaSet

SHARDS = ("low", "high")


class Router(LocalMongo):
    def __init__(self, home, config):
        super().__init__(home)
        self._config = config

    def command(self, identity):
        return [
            str(Path(identity.program).with_name("mongos")),
            *("--configdb", f"config/{self._config.hosts}", "--quiet", "--nounixsocket"),
            *("--bind_ip", str(self.socket)),
        ]


@contextmanager
def sharded_mongo(home):
    """Yield the URI. Ids that start with 0 to 7 are on one shard, and the rest on the other."""
    with ExitStack() as cleanup:
        sets = {}
        for name in ("config", *SHARDS):
            role = "configsvr" if name == "config" else "shardsvr"
            sets[name] = ReplicaSet(home / "cluster", name=name, size=1, role=role)
            cleanup.callback(sets[name].stop)
        router = Router(home, sets["config"])
        uri = router.start()
        cleanup.callback(router.stop)
        client = cleanup.enter_context(MongoClient(uri))
        for name in SHARDS:
            client.admin.command("addShard", f"{name}/{sets[name].hosts}")
        client.admin.command("balancerStop")
        client.admin.command("enableSharding", "crawlerproj", primaryShard=SHARDS[0])
        database = open_database(uri)
        cleanup.callback(database.client.close)
        shard_collections(database)
        for name, (field, _) in SHARD_KEYS.items():
            if field == "_id":
                # A shard takes no range back while it still has to delete it.
                move_from(client, name, "8", SHARDS[1], _waitForDelete=True)
        yield uri


def move_from(client, collection, first_id, shard, **options):
    """Split the chunk at this id, and move its upper part."""
    name = f"crawlerproj.{collection}"
    client.admin.command("split", name, middle={"_id": first_id})
    client.admin.command("moveChunk", name, find={"_id": first_id}, to=shard, **options)
