"""`backup` and `restore`."""

import contextlib
import json
import zipfile

import pytest

from crawlerproj.control.backups import backing_up
from crawlerproj.control.backups.restoring import restore
from crawlerproj.control.operations.brand_crawlers import save_for_brand
from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.dump import Dump
from crawlerproj.stores.records.stored_format import COLLECTIONS
from crawlerproj.stores.secret_encryption import secrets_of
from tests.support import samples
from tests.support.clusters import ReplicaSet
from tests.support.installations import dump
from tests.support.knowledge import STORES, busy_site, client_of, everything, save
from tests.support.servers import wait_until
from tests.support.site import html, tree

PASSWORD = "a password of a brand"


def add_a_login(cli):
    auth = {"type": "basic", "username": "me", "password": PASSWORD}
    keys = {"urls": ["https://example.com/members"], "auth": auth}
    save_for_brand(cli.backends, "acme", "members", keys, only_new=True)


def password_in(cli):
    members = cli.backends.records.crawlers.get("acme", "members")
    return PASSWORD in secrets_of(members, cli.backends.settings).values()


def ok(cli, *arguments):
    done = cli.run(*arguments)
    assert done.code == 0, done.stderr
    return done


def back_up(cli, path, **options):
    return backing_up.back_up(cli.backends, path, **{"replace": False, "with_key": True} | options)


def put_in(cli, path, **options):
    return restore(cli.backends, path, **{"replace": False, "with_key": True} | options)


@pytest.mark.long
def test_a_laptop_moves_to_a_fleet_and_on_to_a_folder(lone_cli, install, serve, s3, tmp_path):
    laptop, site = lone_cli, serve(busy_site(8))
    save(laptop, site.url, STORES, "shop")
    ok(laptop, "run", "shop")
    add_a_login(laptop)
    with client_of(laptop) as client:
        expected = everything(client, "shop", 8)
    done = ok(laptop, "backup", tmp_path / "1.zip", "--json")
    assert (done.json[0]["pages"], "secret.key" in done.stderr) == (9, True)
    assert (tmp_path / "1.zip").stat().st_mode & 0o777 == 0o600
    assert dump(laptop).keys() <= COLLECTIONS

    fleet = install(CONTENT_STORE=f"s3://{s3.new_bucket()}/crawls", **s3.env)
    ok(fleet, "restore", tmp_path / "1.zip")
    ok(fleet, "backup", tmp_path / "2.zip")
    other = install(CONTENT_STORE=str(tmp_path / "packs"))
    ok(other, "restore", tmp_path / "2.zip")
    with client_of(other) as client:
        assert everything(client, "shop", 8) == expected
    for each in (fleet, other):
        assert password_in(each)
        assert ok(each, "cat", "shop", "/stores/3").stdout.decode() == site.routes["/stores/3"]
    assert ok(fleet, "run", "shop", "--json").json[0]["counts"]["unchanged"] == 9


def test_what_the_first_release_stored_is_backed_up(install, tmp_path):
    old, new = install(), install()
    samples.restore(samples.SAMPLES / "1", old)
    old.home.mkdir()
    (old.folder / "content").rename(old.home / "content")
    assert back_up(old, tmp_path / "b.zip").packs == 2
    with pytest.raises(BadInput, match="another key"):
        put_in(new, tmp_path / "b.zip")
    put_in(new, tmp_path / "b.zip", with_key=False)
    assert dump(new)["pages"] == dump(old)["pages"]
    assert ok(new, "cat", "shop", f"{samples.ORIGIN}/b.txt").stdout == "Café".encode()


def rewritten(source, change):
    target = source.with_name("changed.zip")
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name, data in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, data)
    return target.read_bytes()


def test_a_bad_backup_is_refused_and_changes_nothing(install, serve, tmp_path):
    cli, good, bad = install(), tmp_path / "good.zip", tmp_path / "bad.zip"
    cli.crawl(serve({"/": html("Home")}).url)
    back_up(cli, good)
    data, before, (pack,) = good.read_bytes(), dump(cli), cli.packs()
    at = data.index(pack.read_bytes()) + 50

    def newer(members):
        manifest = json.loads(members["backup.json"]) | {"format": 99}
        return members | {"backup.json": json.dumps(manifest)}

    for content, message in [
        (b"", "cut off"),
        (data[: len(data) // 2], "cut off"),
        (data[:-1], "cut off"),
        (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :], "damaged"),
        (rewritten(good, lambda _: {"letter.txt": "Dear"}), "not a backup"),
        (rewritten(good, newer), "upgrade"),
        (rewritten(good, lambda m: m | {"records/pages.bson": b""}), "pages are missing"),
        (rewritten(good, lambda m: m | {"packs/../notes": b""}), "not named like a pack"),
        (rewritten(good, lambda m: {k: m[k] for k in m if "warc" not in k}), "packs are missing"),
    ]:
        bad.write_bytes(content)
        with pytest.raises(BadInput, match=message):
            put_in(cli, bad, replace=True)
    with pytest.raises(BadInput, match="--replace"):
        put_in(cli, good)
    with pytest.raises(BadInput, match="--replace"):
        back_up(cli, good)
    assert (dump(cli), good.read_bytes()) == (before, data)

    pack.unlink()
    done = cli.run("backup", good, "--replace")
    assert (done.code, "none of this database's packs" in done.stderr) == (1, True)
    assert good.read_bytes() == data and not list(tmp_path.glob(".good*"))


def test_a_restore_needs_the_key_and_keeps_the_one_that_it_replaces(install, tmp_path):
    source, target, path = install(), install(), tmp_path / "b.zip"
    add_a_login(source)
    back_up(source, path, with_key=False)
    with pytest.raises(BadInput, match="Set SECRET_KEY to that key"):
        put_in(target, path)
    back_up(source, path, replace=True)
    target.home.mkdir(exist_ok=True)
    (target.home / "secret.key").write_text("another key")
    with pytest.raises(BadInput, match="--replace"):
        put_in(target, path)
    put_in(target, path, replace=True)
    assert password_in(target)
    assert [kept.read_text() for kept in target.home.glob("secret.key.*")] == ["another key"]

    fleet = install(SECRET_KEY=(source.home / "secret.key").read_text())
    put_in(fleet, path)
    back_up(fleet, path, replace=True)
    with zipfile.ZipFile(path) as archive:
        assert password_in(fleet) and "secret.key" not in archive.namelist()


def test_records_that_keep_changing_are_not_backed_up(install, tmp_path, monkeypatch):
    cli, read, writes = install(), Dump.read, [1]

    def disturbed(self, name, snapshot=None):
        yield from read(self, name, snapshot)
        if name == "brands" and writes:
            cli.backends.records.brands.add(f"brand-{writes.pop()}")

    monkeypatch.setattr(Dump, "read", disturbed)
    assert back_up(cli, tmp_path / "once.zip").records["brands"] == 1
    writes += [2, 3]
    monkeypatch.setattr(backing_up, "_TRY_FOR_S", 0)
    with pytest.raises(Conflict, match="kept changing"):
        back_up(cli, tmp_path / "always.zip")
    assert not list(tmp_path.glob("*always*"))


@pytest.mark.long
def test_a_replica_set_is_backed_up_as_it_was_while_it_changes(install, tmp_path, monkeypatch):
    read, replicas = Dump.read, ReplicaSet(tmp_path, size=1)
    with contextlib.ExitStack() as stack:
        stack.callback(replicas.stop)
        backends = Backends(
            install().backends.settings.model_copy(update={"mongo_uri": replicas.uri})
        )
        stack.callback(backends.close)
        backends.records.brands.add("before")

        def disturbed(self, name, snapshot=None):
            yield from read(self, name, snapshot)
            backends.records.brands.add(f"after-{name}")

        monkeypatch.setattr(Dump, "read", disturbed)
        made = backing_up.back_up(backends, tmp_path / "b.zip", replace=False, with_key=True)
    assert made.records["brands"] == 1


def test_an_interrupted_restore_is_noticed_and_can_be_repeated(install, tmp_path, monkeypatch):
    source, target, write = install(), install(), Dump.write
    add_a_login(source)
    back_up(source, tmp_path / "b.zip")

    def failing(self, name, documents):
        write(self, name, documents)
        if name == "crawlers":
            raise Unavailable("down")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(Dump, "write", failing)
        put_in(target, tmp_path / "b.zip")
    assert "run `restore` again" in target.run("crawlers").stderr
    put_in(target, tmp_path / "b.zip")
    assert password_in(target)


@pytest.mark.long
def test_an_unfinished_execution_goes_on_and_a_reader_misses_nothing(install, serve, tmp_path):
    cli, site, path = install(FLUSH_SECONDS="0.1"), serve(tree(40)), tmp_path / "b.zip"
    site.hold_after(15)
    cli.submit("shop", site.url)
    worker = cli.start("worker", "--no-process")
    wait_until(lambda: len(cli.rows()) > 5, "some pages")
    back_up(cli, path)
    with pytest.raises(Conflict, match="is running"):
        put_in(cli, path, replace=True)
    site.release()
    assert cli.wait("shop").counts == {"new": 40}
    worker.process.terminate()
    worker.wait()
    ok(cli, "process", "shop")
    cursor = ok(cli, "changes", "shop", "--json").json[-1]["id"]

    assert "Unfinished executions: 1" in ok(cli, "restore", path, "--replace").stderr
    assert 5 < len(cli.rows()) < 40
    (summary,) = ok(cli, "run", "shop", "--json").json
    assert (summary["number"], summary["counts"]["new"]) == (1, 40)
    assert len(ok(cli, "changes", "shop", "--after", cursor, "--json").json) == 40


def test_an_empty_database_replaces_no_backup(install, tmp_path, caplog):
    cli, path = install(), tmp_path / "b.zip"
    back_up(cli, path)
    assert "has no crawlers" in caplog.text
    path.write_bytes(b"last night's")
    with pytest.raises(Conflict, match="was not replaced"):
        back_up(cli, path, replace=True)
    assert path.read_bytes() == b"last night's"


def test_a_dash_is_not_taken_for_a_file(cli):
    done = cli.run("backup", "-")
    assert (done.code, "standard output" in done.stderr) == (2, True)
