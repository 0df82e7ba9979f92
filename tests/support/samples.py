"""A sample of each released format, with what the commands said of it then.

`python -m tests.support.samples` writes that of the current format. A sample is never changed.
"""

import json
import shutil
import tempfile
import uuid
from pathlib import Path

import pymongo
from bson import json_util

from crawlerproj.control.operations.brand_crawlers import save_for_brand
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.local.local_servers import LocalMongo
from crawlerproj.stores.records.stored_format import FORMAT_VERSION
from tests.conftest import temporary_home
from tests.support.cli import ROOT, Cli
from tests.support.knowledge import STORES, stores
from tests.support.site import Says, Site, html, moved, robots

SAMPLES = ROOT / "tests" / "formats"
# Nothing listens there. The test's site acts as the proxy, so the URLs need no fixed port.
ORIGIN = "http://127.254.0.1"
PASSWORD = "a sample password"
QUESTIONS = [
    "crawlers",
    "tokens",
    "caps acme",
    "executions shop",
    "pages shop",
    "pages shop --execution 1",
    "changes shop",
    "entities shop",
    "export shop",
    "problems shop",
    "broken shop",
    "plan shop",
    "graph shop",
    "search shop walruses",
    f"diff shop {ORIGIN}/stores",
    f"why shop {ORIGIN}/private",
]


def routes(edition):
    pages = {
        "/robots.txt": robots("User-agent: *\nDisallow: /private"),
        "/sitemap.xml": Says(f"<urlset><url><loc>{ORIGIN}/faq</loc></url></urlset>"),
        "/": html("Home", "/stores", "/old", "/gone", "/missing", "/private", "/a.txt", "/b.txt"),
        "/stores": "<title>Stores</title>" + stores(LDS="Leeds", YRK=f"York, edition {edition}"),
        "/faq": Says(
            "<title>FAQ</title><h2>Do you ship?</h2><p>Yes.<h2>Do you sell walruses?</h2><p>No.",
            headers={"ETag": '"1"'},
        ),
        "/old": moved("/faq", 301),
        "/gone": html("Soon gone") if edition == 1 else Says("Gone", 410),
        **dict.fromkeys(("/a.txt", "/b.txt"), Says("Café", type="text/plain; charset=utf-8")),
    }
    return {ORIGIN + path: says for path, says in pages.items()}


def apart(cli, site):
    """Gives `cli` a database and a content store of its own. Returns its backends."""
    uri = LocalMongo(cli.home).start().replace("/crawlerproj?", f"/t{uuid.uuid4().hex}?")
    settings = {
        "MONGO_URI": uri,
        "CONTENT_STORE": str(cli.folder / "content"),
        "PROXY_URL": site.origin,
        "SECRET_KEY": "the key of the samples, and of nothing else",
    }
    cli.env |= settings
    return Backends(Settings.load(settings | {"CRAWLERPROJ_HOME": cli.home}))


def answers_of(cli):
    running = {question: cli.start(*question.split(), "--json") for question in QUESTIONS}
    done = {question: command.wait() for question, command in running.items()}
    assert not [(question, each.stderr) for question, each in done.items() if each.code]
    return {question: each.json for question, each in done.items()}


def restore(sample, cli):
    shutil.copytree(sample / "content", cli.folder / "content")
    with pymongo.MongoClient(cli.env["MONGO_URI"]) as client:
        database = client.get_database()
        for name, dump in json_util.loads((sample / "records.json").read_text()).items():
            database.command("createIndexes", name, indexes=dump["indexes"])
            if dump["documents"]:
                database[name].insert_many(dump["documents"])


def _fill(cli, site, backends):
    def run(*arguments):
        done = cli.run(*arguments)
        assert done.code == 0, done.stderr
        return done

    crawler = f'[[crawler]]\nname = "shop"\nurls = ["{ORIGIN}/"]\nrate = 0\n{STORES}'
    (cli.folder / "crawlers.toml").write_text(crawler)
    run("apply", "crawlers.toml")
    for edition in (1, 2):
        site.routes = routes(edition)
        run("run", "shop")
    run("caps", "acme", "--pages", "500")
    auth = {"type": "basic", "username": "me", "password": PASSWORD}
    keys = {"urls": [f"{ORIGIN}/members"], "auth": auth, "schedule": "weekly"}
    save_for_brand(backends, "acme", "members", keys, only_new=True)
    return run("token", "acme").stdout.decode().strip()


def _dump(uri):
    with pymongo.MongoClient(uri) as client:
        database = client.get_database()
        return {
            name: {
                "indexes": list(database[name].list_indexes()),
                "documents": list(database[name].find()),
            }
            for name in sorted(database.list_collection_names())
        }


def main():
    sample = SAMPLES / str(FORMAT_VERSION)
    sample.mkdir(parents=True)
    with temporary_home() as home, tempfile.TemporaryDirectory() as folder:
        cli, site = Cli(home, Path(folder)), Site({})
        token = _fill(cli, site, apart(cli, site))
        known = {"token": token, "answers": answers_of(cli)}
        (sample / "known.json").write_text(json.dumps(known, indent=1) + "\n")
        records = json_util.dumps(_dump(cli.env["MONGO_URI"]), indent=1)
        (sample / "records.json").write_text(records + "\n")
        shutil.copytree(cli.folder / "content", sample / "content")
        cli.close()


if __name__ == "__main__":
    main()
