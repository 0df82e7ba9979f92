import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pymongo
import pytest
from hypothesis import HealthCheck, settings

from crawlerproj.stores.local.local_servers import local_servers
from tests.support.cli import Cli
from tests.support.installations import installation
from tests.support.servers import S3Server
from tests.support.sharded import sharded_mongo
from tests.support.site import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@contextmanager
def temporary_home():
    home = Path(tempfile.mkdtemp(prefix="crawlerproj-test-"))
    try:
        yield home
    finally:
        for server in local_servers(home):
            server.stop()
        shutil.rmtree(home)


@pytest.fixture(scope="session")
def home():
    cluster = sharded_mongo if os.environ.get("TEST_MONGO") == "sharded" else nullcontext
    with temporary_home() as home, cluster(home):
        for server in local_servers(home):
            server.start()
        yield home


@pytest.fixture
def cli(home, tmp_path):
    cli = Cli(home, tmp_path)
    yield cli
    cli.close()


@pytest.fixture
def lone_cli(tmp_path):
    """With a home of its own, whose servers have not started and may be killed."""
    with temporary_home() as home:
        cli = Cli(home, tmp_path)
        yield cli
        cli.close()


@pytest.fixture
def install(home, tmp_path):
    """Makes a `cli` with a home, a database and a frontier of its own."""
    made = []

    def install(**settings):
        made.append(installation(home, tmp_path / f"installation-{len(made)}", **settings))
        return made[-1]

    yield install
    for cli in made:
        cli.close()
        with pymongo.MongoClient(cli.env["MONGO_URI"]) as client:
            client.drop_database(client.get_database())


@pytest.fixture
def serve():
    sites = []

    def serve(routes, **options):
        sites.append(Site(routes, **options))
        return sites[-1]

    yield serve
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(Site.stop, sites))


@pytest.fixture
def s3(tmp_path):
    server = S3Server(tmp_path / "s3").start()
    yield server
    server.remove()
