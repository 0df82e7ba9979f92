"""`apply` saves all of its crawlers or none, on a MongoDB without transactions."""

import uuid

import pytest

from crawlerproj.control.operations.crawler_management import apply, check_crawler
from crawlerproj.core.model.errors import WriteRefused
from crawlerproj.stores.records.database import owned_by
from crawlerproj.stores.records.pending_saves import PendingSaves, _writes_in


class File:
    """It changes the crawlers a and c, which exist, and creates b."""

    def __init__(self, backends):
        self.backends, self.crawlers = backends, backends.records.crawlers
        self.database, self.brand = backends.records._database, uuid.uuid4().hex
        self.crawlers.save_all([self.spec(name, 1) for name in "ac"])
        self.specs = [self.spec(name, 2) for name in "abc"]

    def spec(self, name, pages):
        url, options = f"http://127.0.0.1/{pages}", {"max_pages": pages}
        return check_crawler([url], options, brand=self.brand, name=name)

    def commit(self):
        """Do what a process did that was killed just after the deciding write."""
        known = [self.crawlers.find(self.brand, spec.name) for spec in self.specs]
        prepared = map(self.crawlers._prepare, self.specs, known)
        return PendingSaves(self.database).commit({c.id: fields for c, fields in prepared})

    def saved(self):
        found = self.crawlers.of_brand(self.brand)
        for crawler in found:
            assert self.crawlers.urls(crawler) == [f"http://127.0.0.1/{crawler.options.max_pages}"]
        return {crawler.name: crawler.options.max_pages for crawler in found}


@pytest.fixture
def file(cli):
    file = File(cli.backends)
    yield file
    file.database.command("collMod", "crawlers", validator={})
    assert file.database.pending_saves.count_documents({}) == 0


def refuse_the_third(file):
    third = {"brand": file.brand, "name": "c", "options.max_pages": 2}
    file.database.command("collMod", "crawlers", validator={"$nor": [third]})


def test_a_refusal_of_the_third_crawler_changes_none(file):
    before = [(c, c.revision) for c in file.crawlers.of_brand(file.brand)]
    lists = file.database.url_lists.count_documents({})
    refuse_the_third(file)
    with pytest.raises(WriteRefused):
        apply(file.backends, file.specs, dry_run=False)
    assert [(c, c.revision) for c in file.crawlers.of_brand(file.brand)] == before
    assert file.saved() == {"a": 1, "c": 1}
    assert file.database.url_lists.count_documents({}) == lists + 2  # None of them is b's.


@pytest.mark.parametrize("written", range(4))
@pytest.mark.parametrize("is_refused", [False, True])
def test_the_next_reader_ends_what_a_killed_process_began(file, written, is_refused):
    if is_refused:
        refuse_the_third(file)
    pending, saves = file.commit(), PendingSaves(file.database)
    if writes := _writes_in(pending)[: min(written, 3 - is_refused)]:
        saves._write(writes)
    assert file.saved() == ({"a": 1, "c": 1} if is_refused else {"a": 2, "b": 2, "c": 2})


def test_a_slow_process_does_not_overwrite_a_later_save(file):
    pending = file.commit()
    for name in "ab":
        file.crawlers.save(file.spec(name, 3))
    PendingSaves(file.database)._carry_out(pending)
    assert file.saved() == {"a": 3, "b": 3, "c": 2}


def test_a_crawler_that_another_command_creates_meanwhile_is_saved_too(file):
    class Raced(list):
        def __iter__(self):
            yield from super().__iter__()
            if not file.crawlers.find(file.brand, "b"):
                file.crawlers.save(file.spec("b", 3))

    second = file.crawlers.save_all(Raced(file.specs))[1]
    assert file.saved() == {"a": 2, "b": 2, "c": 2}
    assert file.database.url_lists.count_documents(owned_by(second.id)) == 2
