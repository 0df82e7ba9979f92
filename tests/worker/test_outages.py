"""An outage is put down to the store that raised it, whatever words its message has."""

import pickle

import pytest

from crawlerproj.core.model.errors import DiskFull, Store, Unavailable
from crawlerproj.stores.records.content_store import FolderStore
from crawlerproj.worker.outages import OutageTracker


def test_a_folder_that_is_named_like_another_store_is_still_the_content_store(tmp_path):
    (tmp_path / "MongoDB").touch()
    with pytest.raises(Unavailable, match="MongoDB") as failure:
        FolderStore(tmp_path / "MongoDB" / "packs").check()
    outages = OutageTracker(revive=lambda: None)
    outages.report("storing", pickle.loads(pickle.dumps(failure.value)))  # As from a child process.
    assert outages.stores == {Store.CONTENT}


def test_each_failing_store_is_known_and_a_full_disk_is_told_first():
    outages = OutageTracker(revive=lambda: None)
    outages.report("sizing", Unavailable("no group", Store.AUTOSCALING))
    outages.report("storing", DiskFull("no room", Store.HOME))
    assert (outages.message, outages.stores) == ("no room", {Store.AUTOSCALING, Store.HOME})
    outages.clear("storing")
    assert (outages.message, outages.stores) == ("no group", {Store.AUTOSCALING})


def test_a_call_that_hangs_counts_against_each_store_that_it_asks(monkeypatch):
    monkeypatch.setattr("crawlerproj.worker.outages._SLOW_S", -1)
    outages = OutageTracker(revive=lambda: None)
    with outages.asking("one of two", Store.MONGODB, Store.CONTENT):
        assert outages.message.startswith("one of two has not answered")
        assert outages.stores == {Store.MONGODB, Store.CONTENT}
    assert (outages.message, outages.stores) == (None, set())
