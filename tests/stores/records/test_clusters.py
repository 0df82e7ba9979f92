"""The records on a replica set and on a sharded cluster."""

import logging
import os

import pytest
from pymongo import MongoClient

from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.stores.local.local_servers import LocalMongo
from crawlerproj.stores.records.claims import Claims
from crawlerproj.stores.records.mongo_connection import open_database
from crawlerproj.stores.records.sharding import SHARD_KEYS
from tests.support.clusters import ReplicaSet
from tests.support.sharded import SHARDS, move_from, sharded_mongo
from tests.support.shop import about, doc, feed, found, shop


def test_the_uri_may_weaken_the_concerns_but_is_warned(home, caplog):
    uri = LocalMongo(home).url
    with caplog.at_level(logging.WARNING), (usual := open_database(uri)).client:
        assert usual.write_concern.document == {"w": "majority", "j": True}
        assert (usual.read_concern.level, caplog.messages) == ("majority", [])
        options = "&W=1&readPreference=nearest&serverSelectionTimeoutMS=30000"
        with (weak := open_database(uri + options)).client as client:
            assert (weak.write_concern.document, weak.read_preference.name) == (
                {"w": 1, "j": True},
                "Primary",
            )
            assert client.options.server_selection_timeout == 30
    assert "readPreference in MONGO_URI is not used" in caplog.text
    assert "a failover can lose pages" in caplog.text


@pytest.mark.parametrize(
    "rest",
    [
        "127.0.0.1:1/crawlerproj&replicaSet=rs0",
        "ada:a@127.0.0.1/s3cret@127.0.0.1:1/crawlerproj",
        "ada:a?s3cret=b@127.0.0.1:1/crawlerproj",
        "ada:s3cret@127.0.0.1:1/?tlsCAFile=/no/such/file",
        "ada:s3cret@127.0.0.1:1/?tls=ture",
    ],
)
def test_a_mistyped_uri_is_refused_without_its_password(rest, caplog):
    with pytest.raises(BadInput, match="MONGO_URI") as refusal:
        open_database(f"mongodb://{rest}")
    assert "s3cret" not in str(refusal.value) + caplog.text


def test_an_unknown_option_is_named_and_the_others_hold(home, caplog, recwarn):
    options = "&replica_set=rs0&serverSelectionTimeoutMS=30000"
    with open_database(LocalMongo(home).url + options).client as client:
        assert client.options.server_selection_timeout == 30
    assert "replica_set in MONGO_URI is not used" in caplog.text
    assert not [each for each in recwarn if "Unknown option" in str(each.message)]


@pytest.mark.long
def test_a_write_that_only_the_primary_has_is_neither_acknowledged_nor_read(tmp_path):
    members = ReplicaSet(tmp_path, size=2)
    try:
        # This is MongoDB's own default in a set that needs its arbiter for a majority.
        members.primary().ask({"setDefaultRWConcern": 1, "defaultWriteConcern": {"w": 1}})
        database = open_database(f"{members.uri}&wTimeoutMS=3000")
        with database.client:
            (secondary,) = set(members.servers) - {members.primary()}
            assert secondary.ask({"fsync": 1, "lock": True})  # It copies nothing any more.
            claims = Claims(database.processing)
            with pytest.raises(Unavailable, match="MONGO_URI"):
                claims.take("crawler", "holder", 60)
            assert claims.state("crawler") == {}
    finally:
        members.stop()


@pytest.mark.skipif("TEST_MONGO" in os.environ, reason="it is one")
def test_shard_needs_a_sharded_cluster(cli):
    done = cli.run("shard")
    assert (done.code, "mongos" in done.stderr) == (2, True)


@pytest.mark.long
def test_a_crawler_whose_pages_move_to_two_shards_is_crawled_processed_and_deleted(lone_cli, serve):
    cli, site = lone_cli, serve(shop(6))
    with sharded_mongo(cli.home) as uri, MongoClient(uri) as client:
        assert cli.run("shard", "--json").json[0].keys() == SHARD_KEYS.keys()
        assert cli.crawl(site.url).counts == {"new": 7}
        crawler = cli.backends.records.crawlers.get("default", cli.name).id
        # The shard that gives the pages away keeps its copies, and their marks, for a while.
        move_from(client, "pages", f"{crawler} {site.url}p", SHARDS[crawler < "8"])
        cli.processes = True
        site.routes["/tents"] = doc("Tents", about("yurts"))
        del site.routes["/kayaks"]
        assert cli.crawl(site.url).counts == {"unchanged": 5, "changed": 1, "removed": 1}
        site.routes["/tents"] = doc("Tents", about("wigwams"))
        assert cli.crawl(site.url).counts["changed"] == 1
        assert feed(cli, site)[7:] == [
            ("/tents", "changed"),
            ("/kayaks", "removed"),
            ("/tents", "changed"),
        ]
        assert found(cli, site, "wigwams") == ["/tents"]
        assert cli.run("delete", cli.name, "--yes").code == 0
        assert not any(client.crawlerproj[name].find_one() for name in SHARD_KEYS)
