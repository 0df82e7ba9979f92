"""Installations that share nothing but the tests' server processes."""

import itertools
import uuid

import pymongo
import redis

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.local.local_servers import local_servers
from tests.support.cli import Cli

_redis_databases = itertools.cycle(range(8, 16))


def installation(servers_home, folder, **settings):
    folder.mkdir()
    redis_url, mongo_uri = (server.start() for server in local_servers(servers_home))
    cli = Cli(folder / "home", folder)
    cli.name, cli.processes = "shop", True
    cli.env |= {
        "MONGO_URI": mongo_uri.replace("/crawlerproj?", f"/t{uuid.uuid4().hex}?"),
        "REDIS_URL": f"{redis_url}?db={next(_redis_databases)}",
        **settings,
    }
    with redis.Redis.from_url(cli.env["REDIS_URL"]) as client:
        client.flushdb()
    cli.backends = Backends(Settings.load(cli.env))
    return cli


def dump(cli):
    with pymongo.MongoClient(cli.backends.mongo_uri) as client:
        database = client.get_database()
        return {
            name: list(database[name].find().sort("_id"))
            for name in database.list_collection_names()
        }


def put_back(cli, dumped):
    """Do what mongorestore does."""
    with pymongo.MongoClient(cli.backends.mongo_uri) as client:
        database = client.get_database()
        for name in database.list_collection_names():
            database[name].delete_many({})
            if dumped.get(name):
                database[name].insert_many(dumped[name])
