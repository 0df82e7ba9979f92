"""Turns of background work, on a simulated clock."""

import random
from collections import Counter

import pytest

from crawlerproj.core.policy.turns import CpuLimits, SendLimits, Turn, TurnQueue

STEP_S = 0.25
READING = CpuLimits(brands=2, most=6)


def turns_of(brand, crawlers):
    return [Turn(brand, f"{brand}{n}", "read") for n in range(crawlers)]


def simulate(queue, lengths, seconds):
    """Keep these turns always due. Return each turn's seconds, and the most that ran at once."""
    ends, spent, most = {}, Counter(), 0
    for step in range(int(seconds / STEP_S)):
        now = step * STEP_S
        for turn in [turn for turn in queue.running if ends[turn] <= now]:
            queue.end(turn, now=now)
        queue.offer(lengths, now=now)
        while turn := queue.start(now=now):
            ends[turn] = now + lengths[turn]
        spent.update(dict.fromkeys(queue.running, STEP_S))
        most = max(most, len(queue.running))
    return spent, most


@pytest.mark.parametrize("seed", range(10))
def test_a_newcomer_starts_at_once_beside_brands_whose_pages_take_a_minute(seed):
    chance, queue = random.Random(seed), TurnQueue(READING)
    brands = [turns_of(f"giant{n}-", chance.choice([1, 30])) for n in range(chance.randint(1, 2))]
    lengths = {turn: chance.choice([2, 5, 60]) for turns in brands for turn in turns}
    simulate(queue, lengths, now := chance.randint(2, 70))
    small = Turn("small", "s", "read")
    queue.offer([*lengths, small], now=now)
    assert queue.start(now=now) == small


def test_twenty_brands_with_slow_pages_leave_room_once_they_are_known():
    queue = TurnQueue(READING)
    lengths = {turn: 60 for n in range(20) for turn in turns_of(f"giant{n}-", 1)}
    spent, _ = simulate(queue, lengths, 600)
    small = Turn("small", "s", "read")
    queue.offer([*lengths, small], now=600)
    assert queue.start(now=600) == small
    assert min(spent[turn] for turn in lengths) >= 60


def test_brands_get_equal_time_whatever_their_crawlers_and_the_length_of_their_turns():
    lengths = dict.fromkeys(turns_of("many", 20), 1) | dict.fromkeys(turns_of("slow", 2), 5)
    lengths |= dict.fromkeys(turns_of("quick", 1), 0.25)
    spent, _ = simulate(TurnQueue(CpuLimits(brands=1, most=1)), lengths, 400)
    for brand, crawlers in (("many", 20), ("slow", 2), ("quick", 1)):
        each = [spent[turn] for turn in turns_of(brand, crawlers)]
        assert sum(each) == pytest.approx(400 / 3, rel=0.15)
        assert min(each) > 0.7 * max(each)


def test_a_light_crawler_overtakes_its_own_brands_long_page_but_a_third_does_not():
    queue, (heavy, second, third) = TurnQueue(READING), turns_of("one", 3)
    queue.offer([heavy, second, third], now=0)
    started = [queue.start(now=now) for now in (0, 1, 3, 50)]
    assert started == [heavy, None, second, None]


def test_bytes_count_as_time():
    queue, first, second = TurnQueue(CpuLimits(1, 1)), *(Turn(b, b, "read") for b in "ab")
    for now, turn, extra_s in ((0, first, 3), (1, second, 0)):
        queue.offer([turn], now=now)
        queue.end(queue.start(now=now), now=now + 1, extra_s=extra_s)
    queue.offer([first, second], now=2)
    assert queue.start(now=2) == second


def test_hanging_receivers_leave_room_for_every_other_brands_first_message():
    queue = TurnQueue(SendLimits(per_brand=16, shared=32, most=128))
    hanging = [turn for brand in "abcde" for turn in turns_of(brand, 99)]
    _, most = simulate(queue, dict.fromkeys(hanging, 10), 2)
    small = Turn("small", "s", "read")
    queue.offer([*hanging, small], now=2)
    assert (most, queue.start(now=2), queue.start(now=2)) == (32, small, None)
