import io
import json
import os
import signal
import stat
import subprocess
import sys
import tarfile
from pathlib import Path

import psutil
import pytest
from pymongo import MongoClient
from pymongo.errors import OperationFailure
from redis import AuthenticationError, Redis

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.local.local_servers import LocalRedis, local_servers
from crawlerproj.stores.local.programs import Program, find_or_install
from tests.support.cli import ROOT
from tests.support.servers import has_ended, wait_until
from tests.support.site import Says, tree


def test_commands_that_start_at_once_share_one_private_pair_of_servers(lone_cli):
    starts = [lone_cli.start("services", "start", "--json") for _ in range(3)]
    (status,), *others = [start.wait().json for start in starts]
    assert others == [[status]] * 2

    redis, mongo = local_servers(lone_cli.home)
    assert stat.S_IMODE(redis.folder.stat().st_mode) == 0o700
    for server in (redis, mongo):
        process = psutil.Process(server.pid)
        assert process.net_connections("inet") == []
        assert server.url.split(":")[2].partition("@")[0] not in " ".join(process.cmdline())
    with pytest.raises(AuthenticationError):
        Redis(unix_socket_path=str(redis.socket)).ping()
    with (
        MongoClient("mongodb://" + mongo.url.partition("@")[2]) as client,
        pytest.raises(OperationFailure),
    ):
        client.crawlerproj.pages.find_one()
    assert b"@" not in lone_cli.run("services", "status").stdout

    stopped = lone_cli.run("services", "stop", "--json").json[0]
    assert [stopped[name]["pid"] for name in ("redis", "mongo")] == [None, None]


def test_data_and_addresses_survive_a_kill(lone_cli, serve):
    site = serve(tree(20))
    lone_cli.crawl(site.url)
    (before,) = lone_cli.run("services", "status", "--json").json
    for server in local_servers(lone_cli.home):
        os.kill(server.pid, signal.SIGKILL)
        wait_until(lambda server=server: server.pid is None, "it is gone")
    assert len(lone_cli.run("pages", lone_cli.name, "--json").json) == 20
    assert lone_cli.crawl(site.url).counts == {"unchanged": 20}
    (after,) = lone_cli.run("services", "status", "--json").json
    assert [s["url"] for s in after.values()] == [s["url"] for s in before.values()]


def test_a_redis_whose_file_is_damaged_starts_empty_and_keeps_the_file(tmp_path, caplog):
    server = LocalRedis(tmp_path)
    try:
        Redis.from_url(server.start()).set("key", "value")
        server.stop()
        (file,) = server.data.glob("appendonlydir/*.incr.aof")
        damaged = file.read_bytes() + b"*3\r\n$3\r\nSE" + file.read_bytes()
        file.write_bytes(damaged)
        assert Redis.from_url(server.start()).keys() == []
    finally:
        server.stop()
    (kept,) = server.data.glob("damaged-*/*.incr.aof")
    assert kept.read_bytes() == damaged
    assert str(kept.parent) in caplog.text


def test_a_long_home_with_odd_characters_works(tmp_path):
    servers = local_servers(tmp_path / ("my data, née " + "x" * 100))
    try:
        assert Redis.from_url(servers[0].start()).ping()
        with MongoClient(servers[1].start()) as client:
            assert client.crawlerproj.pages.find_one() is None
    finally:
        for server in servers:
            server.stop()
    assert not servers[0].socket.parent.exists()


def test_only_a_server_that_died_is_revived(tmp_path):
    redis = LocalRedis(tmp_path)
    redis.start()
    os.kill(redis.pid, signal.SIGKILL)
    wait_until(lambda: redis.pid is None, "it is gone")
    redis.revive()
    assert redis.pid
    redis.stop()
    redis.revive()
    assert redis.pid is None


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "*")
    return Program("Redis", "redis-server", "redis-server", ">=7", 7, "REDIS_URL")


def put_on_path(folder, version):
    path = Path(folder, "redis-server")
    path.write_text(f"#!/bin/sh\necho Redis server v={version}\n")
    path.chmod(0o755)
    return path


def test_a_recent_program_on_path_is_used(program, tmp_path, serve):
    channel, path = serve({}), put_on_path(tmp_path, "7.0.15")
    assert (find_or_install(program, channel.url), channel.log) == (path, [])


def test_a_home_does_not_keep_to_a_program_that_failed_to_start(tmp_path, monkeypatch):
    redis, wrong = LocalRedis(tmp_path / "home"), put_on_path(tmp_path, "99.0.0")
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match=str(wrong)):
        patch.setenv("PATH", str(tmp_path))
        redis.start()
    try:
        assert Redis.from_url(redis.start()).ping()
    finally:
        redis.stop()


def test_an_old_program_is_passed_over_and_a_failed_download_says_what_to_do(
    program, tmp_path, serve
):
    put_on_path(tmp_path, "5.0.7")
    with pytest.raises(
        Unavailable, match=r"(?s)could not install Redis.*on PATH, or set REDIS_URL"
    ):
        find_or_install(program, serve({}).url + "channel")


INSTALL = """
import logging, sys
from crawlerproj.stores.local.programs import Program, find_or_install
logging.basicConfig(level="INFO")
path = find_or_install(Program("Tiny", "tiny", "tiny", ">=7", 7, "TINY_URL"), sys.argv[1])
print(path.read_text(), "rattler" in sys.modules)
"""


def channel_with_a_package(after_s=0):
    record = {"name": "tiny", "version": "7.1", "build": "0", "build_number": 0, "depends": []}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/tiny", "path_type": "hardlink"}]}
    files = {
        "bin/tiny": "program",
        "info/index.json": json.dumps(record),
        "info/paths.json": json.dumps(paths),
    }
    package = io.BytesIO()
    with tarfile.open(fileobj=package, mode="w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return {
        "/noarch/repodata.json": Says(json.dumps({"packages": {"tiny-7.1-0.tar.bz2": record}})),
        "/noarch/tiny-7.1-0.tar.bz2": Says(package.getvalue(), after_s=after_s),
    }


@pytest.mark.usefixtures("program")
def test_a_download_leaves_no_threads_that_could_crash_the_command_as_it_ends(serve):
    command = [sys.executable, "-c", INSTALL, serve(channel_with_a_package()).url]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "program False\n")
    assert "Downloading Tiny 7.1 " in done.stderr


@pytest.mark.usefixtures("program")
def test_a_download_ends_with_its_command_and_the_next_command_repeats_it(serve):
    slow = serve(channel_with_a_package(after_s=300))
    with subprocess.Popen([sys.executable, "-c", INSTALL, slow.url], cwd=ROOT) as command:
        try:
            wait_until(lambda: any(".tar" in asked.path for asked in slow.log), "it downloads")
            (installer,) = psutil.Process(command.pid).children()
        finally:
            command.kill()
    wait_until(lambda: has_ended(installer.pid), "the installer has ended")
    again = [sys.executable, "-c", INSTALL, serve(channel_with_a_package()).url]
    assert subprocess.check_output(again, cwd=ROOT) == b"program False\n"
