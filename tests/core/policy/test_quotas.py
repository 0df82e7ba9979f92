"""One property or more for each quota, and for the rules that bind them all."""

import math
from collections import Counter
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.policy.leasing import sites_to_lease
from crawlerproj.core.policy.quotas import Demand, Shares, allocate

SHARES = Shares()
ONLY_THE_REST = Shares(floor_slots=0, floor=0, oldest=0, first_run=0)


def demand(name, brand=None, *, age=0, first=False, held=0, runnable=1000, served=0):
    return Demand(name, brand or name, -age, first, held, runnable, served)


@st.composite
def situations(draw, *, from_empty=False):
    capacity = draw(st.integers(1, 80))
    room, demands = 0 if from_empty else capacity, []
    for n in range(draw(st.integers(1, 30))):
        held = draw(st.integers(0, min(room, 12)))
        room -= held
        brand, first = draw(st.sampled_from("abcde")), draw(st.booleans())
        runnable = draw(st.sampled_from([0, 1, 2, 5, 1000]))
        served = draw(st.integers(0, 50))
        demands.append(
            demand(f"e{n}", brand, age=n, first=first, held=held, runnable=runnable, served=served)
        )
    return capacity, demands


def holdings(capacity, demands, shares=SHARES):
    grants = Counter(allocate(capacity, demands, shares))
    return {d.execution: d.held + grants[d.execution] for d in demands}


def turns(capacity, demands, rounds, shares=SHARES):
    """Who is served when the request that has been open longest ends, over and over."""
    state, open_requests, served = {d.execution: d for d in demands}, [], []
    for _ in range(rounds):
        for name in allocate(capacity, list(state.values()), shares):
            served.append(name)
            open_requests.append(name)
            state[name] = replace(state[name], held=state[name].held + 1, served_at=len(served))
        name = open_requests.pop(0)
        state[name] = replace(state[name], held=state[name].held - 1)
    return served


@given(situations())
def test_no_slot_idles_while_a_task_is_runnable_and_none_is_made_up(situation):
    capacity, demands = situation
    grants = Counter(allocate(capacity, demands, SHARES))
    free = capacity - sum(d.held for d in demands)
    assert grants.total() == min(free, sum(d.runnable for d in demands))
    assert all(grants[d.execution] <= d.runnable for d in demands)


@given(situations())
def test_floor_nobody_gets_a_third_slot_while_a_floor_that_fits_is_unmet(situation):
    capacity, demands = situation
    floors = {d.execution: min(2, d.held + d.runnable) for d in demands}
    held = holdings(capacity, demands)
    if sum(floors.values()) <= capacity and any(held[name] < floors[name] for name in floors):
        assert all(held[d.execution] <= max(2, d.held) for d in demands)


@given(st.integers(4, 40), st.integers(1, 3))
def test_floor_keeps_half_the_slots_when_not_all_fit(capacity, crowding):
    demands = [demand(f"e{n}", "one", age=n) for n in range(capacity * crowding)]
    held = holdings(capacity, demands, Shares(oldest=1, first_run=0))
    oldest = held.pop(demands[-1].execution)
    assert (sum(held.values()), oldest) == (math.ceil(capacity / 2), capacity // 2)


@given(st.integers(4, 12), st.integers(20, 40))
def test_floor_rotates_over_brands_first_and_starves_nobody(capacity, many):
    demands = [demand(f"big{n}", "big", age=n + 1) for n in range(many)] + [demand("small")]
    served = turns(capacity, demands, rounds=8 * many)
    assert "small" in served[:2]
    assert served.count("small") > 3 * served.count("big0") > 0
    assert set(served) == {d.execution for d in demands}


@given(situations(from_empty=True))
def test_oldest_gets_a_quarter_unless_floors_need_it(situation):
    capacity, demands = situation
    held, oldest = holdings(capacity, demands), demands[-1]
    floors_of_others = sum(min(2, d.runnable) for d in demands[:-1])
    fits = floors_of_others + min(2, oldest.runnable) <= capacity
    left = capacity - floors_of_others if fits else capacity // 2
    assert held[oldest.execution] >= min(oldest.runnable, math.ceil(capacity / 4), left)


@given(st.integers(0, 25))
def test_oldest_passes_what_it_cannot_use_to_the_next_oldest(runnable):
    crowd = [demand(f"e{n}") for n in range(200)]
    elders = [
        demand("first", age=9, runnable=runnable, served=1),
        demand("second", age=8, served=1),
    ]
    held = holdings(100, elders + crowd)
    assert (held["first"], held["second"]) == (runnable, 25 - runnable)


@given(st.integers(1, 5), st.integers(1, 10))
def test_first_runs_get_a_quarter_shared_evenly_between_brands(brands, of_first_brand):
    crowd = [demand(f"e{n}", age=1 + n) for n in range(200)]
    firsts = [demand(f"x{n}", "b0", first=True, served=1) for n in range(of_first_brand)]
    firsts += [demand(f"y{n}", f"b{n}", first=True, served=1) for n in range(1, brands)]
    held, by_brand = holdings(100, crowd + firsts), Counter()
    for first in firsts:
        by_brand[first.brand] += held[first.execution]
    assert by_brand.total() == 25
    assert max(by_brand.values()) - min(by_brand.values()) <= 1


@given(situations())
def test_the_rest_goes_to_the_brand_then_the_execution_that_holds_fewest(situation):
    capacity, demands = situation
    state = {d.execution: d for d in demands}
    for tick, name in enumerate(allocate(capacity, demands, ONLY_THE_REST), 100):

        def rank(candidate):
            of_brand = [d for d in state.values() if d.brand == candidate.brand]
            return sum(d.held for d in of_brand), max(d.served_at for d in of_brand)

        chosen, waiting = state[name], [d for d in state.values() if d.runnable]
        assert rank(chosen) == min(map(rank, waiting))
        siblings = [(d.held, d.served_at) for d in waiting if d.brand == chosen.brand]
        assert (chosen.held, chosen.served_at) == min(siblings)
        state[name] = replace(
            chosen, held=chosen.held + 1, runnable=chosen.runnable - 1, served_at=tick
        )


@given(st.integers(2, 25))
def test_a_slot_counts_toward_every_quota_that_it_qualifies_for(quarter):
    others = [demand(f"e{n}") for n in range(4 * quarter)]
    both = demand("both", age=9, first=True, served=1)
    assert holdings(4 * quarter, [both, *others])["both"] == quarter


def test_shares_are_of_open_requests_so_a_slow_site_cannot_fill_every_slot():
    slow, quick = demand("slow", age=9, held=15), demand("quick", served=99)
    assert allocate(16, [slow, quick], SHARES) == ["quick"]


def test_a_saturated_worker_still_leases_for_a_newcomer():
    demands = [demand("big", age=9, held=16, runnable=16), demand("small", runnable=0)]
    assert sites_to_lease(16, demands, {"big": 50, "small": 1}, SHARES) == {"small": 1}


def test_a_brand_with_a_long_line_at_hand_gets_no_more_leases_but_another_does():
    at_hand = [demand(f"e{n}", "big", runnable=1, served=5) for n in range(4)]
    found = [demand("more", "big", runnable=0), demand("other", runnable=0)]
    assert sites_to_lease(4, at_hand + found, {"more": 1, "other": 1}, SHARES) == {"other": 1}
