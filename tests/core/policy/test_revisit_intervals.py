import math
import random
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.policy.revisit_intervals import (
    DAY_S,
    LONGEST_S,
    History,
    after_visit,
    change_rate,
)

VISITS = st.tuples(st.floats(-10, 1e10), st.sampled_from([True, False, None]), st.booleans())


def visits(until_s, least_s, changed, new_links=False, depth=1, history=None):
    """The histories of a page that is fetched whenever it is due."""
    made = []
    while (now := history.due_at if history else 0) < until_s:
        history = after_visit(
            history, now=now, changed=changed, new_links=new_links, least_s=least_s, depth=depth
        )
        made.append(history)
    return made


@given(st.lists(VISITS, max_size=30), st.floats(0.1, 1e8), st.integers(0, 10_000))
def test_the_interval_is_bounded_whatever_happens(steps, least_s, depth):
    history, now = None, 1.7e9
    for gap_s, changed, new_links in steps:
        now += gap_s
        history = after_visit(
            history, now=now, changed=changed, new_links=new_links, least_s=least_s, depth=depth
        )
        assert history.visited_at == now
        assert now + least_s <= history.due_at <= now + max(least_s, LONGEST_S)
        assert all(map(math.isfinite, astuple(history)))


@given(st.integers(0, 50), st.integers(0, 50), st.floats(1, 1e6))
def test_even_intervals_give_the_published_estimate(x, unchanged, interval_s):
    history = History(0, 0, 0, x, 0, x * interval_s, unchanged * interval_s)
    n = x + unchanged
    assert change_rate(history) * interval_s == pytest.approx(-math.log((n - x + 0.5) / (n + 0.5)))


@pytest.mark.parametrize("period_s", [600, DAY_S])
def test_the_estimate_finds_the_rate_from_uneven_visits(period_s):
    rng, history, now, rates = random.Random(1), None, 0, []
    for _ in range(1000):
        now += (gap_s := rng.uniform(0.1, 1.5) * period_s)
        changed = rng.expovariate(1 / period_s) < gap_s
        history = after_visit(history, now=now, changed=changed, new_links=False, least_s=1)
        rates.append(change_rate(history) * period_s)
    assert 0.75 < sorted(rates)[500] < 1.25


def test_a_changing_page_is_soon_visited_at_the_least_interval_and_a_still_one_is_not():
    busy = visits(45, 2, changed=True)
    assert len(busy) >= 12
    assert busy[11].due_at - busy[11].visited_at == pytest.approx(2)
    assert len(visits(120, 2, changed=False)) <= 4


@pytest.mark.parametrize(("depth", "most"), [(1, 3), (3, 2), (5, 1)])
def test_a_still_page_costs_little_on_its_first_day(depth, most):
    assert len(visits(DAY_S, 600, changed=False, depth=depth)) <= most


def test_changes_that_bring_links_earn_more_visits_than_a_clock():
    news, clock = (visits(7 * DAY_S, 600, True, new_links) for new_links in (True, False))
    assert len(news) > 5 * len(clock)


def test_old_evidence_fades_both_ways():
    busy = visits(DAY_S, 600, changed=True, new_links=True)[-1]
    calmed = visits(90 * DAY_S, 600, changed=False, history=busy)[-1]
    assert calmed.due_at - calmed.visited_at > DAY_S / 4
    woken = visits(95 * DAY_S, 600, changed=True, new_links=True, history=calmed)[-1]
    assert woken.due_at - woken.visited_at == pytest.approx(600)


def test_failures_back_off_and_teach_nothing():
    busy = visits(DAY_S, 600, changed=True, new_links=True)[-1]
    failures = visits(2 * DAY_S, 600, changed=None, history=busy)
    assert len(failures) < 10
    assert change_rate(failures[-1]) == change_rate(busy)
