import pytest

from benchmarks.killed_spider import run


@pytest.mark.long
def test_a_spider_that_is_killed_twice_and_loses_redis_stores_each_item_once():
    # With frequent flushes, even so short a crawl has stored some items when it is killed.
    found = run(seed=3, pages=400, kills=2, wipe=True, settings=["FLUSH_SECONDS=0.1"])
    assert found.passed, found
