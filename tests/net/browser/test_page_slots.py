"""The browser's pages go by the time used: to brands first, and then to their crawlers."""

import asyncio
from collections import Counter

from crawlerproj.core.policy.fair_shares import Account
from crawlerproj.net.browser.page_slots import PageSlots


def simulate(most, pages, until_s):
    """Run `(owner, seconds, arrival)` pages on a clock of whole seconds, and list their starts."""
    now, starts, ticks = 0, [], [asyncio.Event() for _ in range(until_s + 100)]
    slots = PageSlots(most, lambda: now)

    async def page(owner, seconds, arrival):
        await ticks[arrival].wait()
        async with slots.taken(Account(*owner.split("/"))):
            starts.append((owner, now))
            assert slots._held.total() <= 2 * most
            await ticks[now + seconds].wait()

    async def scenario():
        nonlocal now
        tasks = [asyncio.create_task(page(*each)) for each in pages]
        for now in range(until_s):
            ticks[now].set()
            for _ in range(5):
                await asyncio.sleep(0)
        assert not any(task.done() and task.exception() for task in tasks)

    asyncio.run(scenario())
    assert slots.empty
    return starts


def test_a_brand_with_many_slow_crawlers_keeps_no_small_brand_waiting():
    big = [(f"big/{n}", 30, 0) for n in range(100)]
    starts = simulate(4, big + [("small/a", 1, 5)] * 8, 20)
    assert [at for owner, at in starts if owner == "small/a"] == [5, 5, 6, 6, 7, 7, 8, 8]


def test_a_slow_crawler_leaves_a_page_for_its_brands_other_crawler():
    starts = simulate(4, [("b/slow", 30, 0)] * 20 + [("b/quick", 1, 5)], 10)
    assert starts == [("b/slow", 0)] * 4 + [("b/quick", 5)]


def test_time_is_shared_by_brand_and_then_by_crawler():
    seconds = {"a/slow": 6, "a/quick": 1, "b/only": 2}
    pages = [(owner, length, 0) for _ in range(200) for owner, length in seconds.items()]
    used = Counter()
    for owner, _ in simulate(1, pages, 200):
        used[owner] += seconds[owner]
    assert 0.85 < (used["a/slow"] + used["a/quick"]) / used["b/only"] < 1.15
    assert 0.7 < used["a/slow"] / used["a/quick"] < 1.4


def test_a_newcomer_goes_first_when_even_the_reserve_is_taken():
    busy = [(f"{brand}/a", 3, 0) for _ in range(20) for brand in range(10)]
    starts = simulate(2, [*busy, ("new/a", 1, 20)], 30)
    assert ("new/a", 21) in starts
