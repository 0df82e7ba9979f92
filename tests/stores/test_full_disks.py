"""Little free disk stops nothing, and a full disk is named and waited for."""

import contextlib
import shutil
import subprocess

import pymongo
import pytest

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.local.local_servers import local_servers
from crawlerproj.stores.records.database import values_of
from tests.support.cli import Cli
from tests.support.servers import wait_until
from tests.support.site import tree


@contextlib.contextmanager
def parameters(cli, **values):
    with pymongo.MongoClient(cli.backends.mongo_uri) as client:
        known = client.admin.command("getParameter", "*")
        if not values.keys() <= known.keys():
            pytest.skip("this MongoDB lacks such a parameter")
        client.admin.command("setParameter", **values)
        try:
            yield
        finally:
            client.admin.command("setParameter", **{name: known[name] for name in values})


def test_an_execution_ends_below_mongodbs_floors_of_free_disk(install, serve):
    cli = install()
    with parameters(
        cli,
        indexBuildMinAvailableDiskSpaceMB=8_000_000,
        internalQuerySpillingMinAvailableDiskSpaceBytes=2**60,
    ):
        report = cli.crawl(serve(tree(5)).url)
    assert (report.summary["state"], report.counts) == ("finished", {"new": 5})
    assert "disk" not in report.stderr


def test_a_grouping_that_is_too_large_for_memory_uses_the_disk(install):
    cli = install()
    rows = cli.backends.records._database.rows
    rows.insert_many([{"name": f"{n:0100}"} for n in range(200)])
    with parameters(
        cli,
        internalDocumentSourceGroupMaxMemoryBytes=1000,
        internalQuerySlotBasedExecutionHashAggApproxMemoryUseInBytesBeforeSpill=1000,
        internalQuerySpillingMinAvailableDiskSpaceBytes=1,
    ):
        assert len(values_of(rows, "name", {})) == 200


@pytest.fixture
def disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("this user may not mount a small disk")
    yield disk
    for server in local_servers(disk / "home"):
        server.stop()
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leave):
    with (disk / "filler").open("wb", buffering=0) as file, contextlib.suppress(OSError):
        while shutil.disk_usage(disk).free > leave:
            file.write(bytes(1_000_000))


@pytest.mark.long
@pytest.mark.parametrize(
    ("setting", "leave"),
    [("CRAWLERPROJ_HOME", 30_000_000), ("CRAWLERPROJ_HOME", 0), ("CONTENT_STORE", 0)],
)
def test_a_full_disk_is_named_and_waited_for(home, disk, tmp_path, serve, setting, leave):
    home, site = disk / "home" if setting == "CRAWLERPROJ_HOME" else home, serve(tree(60))
    with contextlib.closing(Cli(home, tmp_path)) as cli:
        cli.env[setting], cli.processes = str(disk / "home"), True
        cli.backends = Backends(Settings.load(cli.env))
        site.hold_after(10)
        crawl = cli.start_crawl(site.url)
        wait_until(lambda: len(site.fetched) >= 10, "the first pages")
        fill(disk, leave)
        site.release()
        words = f"the disk of {disk}/home ({setting}) is full"
        wait_until(lambda: words in crawl.stderr, "the crawl to say so")
        assert words in cli.run("status").stderr
        assert crawl.process.poll() is None

        (disk / "filler").unlink()
        assert cli.report(crawl).counts == {"new": 60}
        assert len(cli.run("changes", cli.name, "--json").json) == 60
        assert cli.run("status", "--json").json[0]["full_disks"] == []
