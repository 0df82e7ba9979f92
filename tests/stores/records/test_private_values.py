"""User names and webhook URLs are stored encrypted, whatever key each machine has."""

import subprocess
import sys
import uuid

import pymongo
import pytest
from bson import json_util

from crawlerproj.control.operations.brand_crawlers import save_for_brand, shown_to_brand
from crawlerproj.control.operations.crawler_management import check_crawler, delete_crawler
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.local.local_servers import LocalMongo
from crawlerproj.stores.secret_encryption import secrets_of
from tests.support import samples

KEY, OTHER_KEY = "the key of the samples, and of nothing else", "x" * 32
URLS = ["http://127.254.0.1/"]
LOGIN = {"type": "form", "login_url": URLS[0], "username": "ada-name", "fields": {"a.b": "t-7"}}
HOOK = {"url": "http://127.254.0.1/hook-path"}
TABLES = {"auth": LOGIN | {"password_env": "A"}, "webhook": HOOK | {"secret_env": "B"}}


class Fleet:
    """Machines with homes of their own, and one database."""

    def __init__(self, uri, folder):
        self.uri, self.folder, self.machines = uri, folder, []
        self.database = pymongo.MongoClient(uri).get_database()

    def machine(self, key=None):
        given = {"MONGO_URI": self.uri, "CRAWLERPROJ_HOME": self.folder / uuid.uuid4().hex}
        self.machines.append(Backends(Settings.load(given | ({"SECRET_KEY": key} if key else {}))))
        return self.machines[-1]

    def dump(self):
        return json_util.dumps([*self.database.crawlers.find(), *self.database.executions.find()])

    def plain(self):
        return [value for value in ("ada-name", "t-7", "hook-path", '"me"') if value in self.dump()]

    def as_format_1(self):
        """Hold the sample's crawlers and executions, with a login and a webhook for `shop`."""
        sample = json_util.loads((samples.SAMPLES / "1/records.json").read_text())
        for name in ("meta", "crawlers", "executions"):
            for document in sample[name]["documents"]:
                if (crawler := document.get("crawler", document)).get("name") == "shop":
                    crawler["options"] |= TABLES
                self.database[name].insert_one(document)


@pytest.fixture(scope="module")
def uri(home):
    return LocalMongo(home).start().replace("/crawlerproj?", f"/t{uuid.uuid4().hex}?")


@pytest.fixture
def fleet(uri, tmp_path):
    yield (fleet := Fleet(uri, tmp_path))
    for name in ("meta", "crawlers", "executions", "url_lists"):
        fleet.database[name].delete_many({})
    for machine in fleet.machines:
        machine.close()
    fleet.database.client.close()


def values_of(crawler):
    auth = crawler.options.auth
    return auth.username, auth.fields, crawler.options.webhook.url


VALUES = ("ada-name", {"a.b": "t-7"}, HOOK["url"])


def test_format_1_is_encrypted_even_if_the_first_try_is_cut_short(fleet):
    fleet.as_format_1()
    last = max(fleet.database.executions.distinct("_id"))
    fleet.database.command("collMod", "executions", validator={"_id": {"$ne": last}})
    with pytest.raises(Exception, match="MongoDB"):
        _ = fleet.machine(KEY).records
    assert fleet.plain() == ["ada-name", "t-7", "hook-path"]
    fleet.database.command("collMod", "executions", validator={})

    records = fleet.machine(KEY).records
    shop, stored = records.crawlers.get("default", "shop"), fleet.dump()
    copies = [execution.crawler for execution in records.executions.of_crawler(shop)]
    assert [values_of(crawler) for crawler in (shop, *copies)] == [VALUES] * 3
    assert (fleet.plain(), records.crawlers.get("acme", "members").options.auth.username) == (
        [],
        "me",
    )
    fleet.database.meta.delete_one({"_id": "encryption"})
    assert fleet.machine(KEY).records and fleet.dump() == stored


def test_machines_without_a_key_share_crawlers_from_files_until_one_is_set(fleet):
    fleet.as_format_1()
    for _ in range(2):
        assert values_of(fleet.machine().records.crawlers.get("default", "shop")) == VALUES
    assert fleet.plain() == ['"me"']  # These machines cannot read that brand's password either.

    crawlers = fleet.machine(KEY).records.crawlers
    assert values_of(crawlers.get("default", "shop")) == VALUES
    assert crawlers.get("acme", "members").options.auth.username == "me"
    assert not fleet.plain() and "database:" not in fleet.dump()


def test_another_key_is_named_and_overwrites_nothing(fleet, caplog):
    right, wrong = fleet.machine(KEY), fleet.machine(OTHER_KEY)
    spec = check_crawler(URLS, TABLES, brand="default", name="filed", with_tables=True)
    right.records.crawlers.save(spec)
    keys = {"urls": URLS, "auth": LOGIN | {"password": "p"}, "webhook": HOOK | {"secret": "s"}}
    save_for_brand(right, "default", "posted", keys, only_new=True)

    filed, posted = wrong.records.crawlers.of_brand("default")
    assert "default/filed: the crawler's login or webhook was saved under another" in caplog.text
    with pytest.raises(BadInput, match="another SECRET_KEY"):
        secrets_of(filed, wrong.settings)
    shown = shown_to_brand(wrong, posted)["auth"]
    for auth in (shown, shown | {"password": "new"}):
        with pytest.raises(BadInput, match="another SECRET_KEY"):
            save_for_brand(wrong, "default", "posted", keys | {"auth": auth}, only_new=False)
    wrong.records.crawlers.save(check_crawler(URLS, {"rate": 1}, brand="default", name="filed"))
    started = wrong.records.executions.start(filed, retries=0, private_hosts=())

    kept = [
        *right.records.crawlers.of_brand("default"),
        right.records.executions.get(started.id).crawler,
    ]
    assert [values_of(crawler) for crawler in kept] == [VALUES] * 3 and not fleet.plain()
    delete_crawler(wrong, posted)
    assert right.records.crawlers.count("default") == 1


def test_a_crawler_without_such_values_needs_no_key(fleet, tmp_path):
    fleet.machine().records.crawlers.save(check_crawler(URLS, {}, brand="default", name="open"))
    program = (
        "import sys, crawlerproj\n"
        "assert not list(crawlerproj.Client().changes('open'))\n"
        "assert 'cryptography.fernet' not in sys.modules"
    )
    environment = {"MONGO_URI": fleet.uri, "CRAWLERPROJ_HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert not list(tmp_path.rglob("secret.key"))
