from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.core.policy.plan import KnownPage, KnownSite, make_plan, share_leftover

NAMES = st.sampled_from([f"s{n}.d{n % 3}" for n in range(15)])
REACHES = st.sampled_from(["closed", "subdomains", "any_site"])
LIMITS = st.integers(1, 40) | st.integers(1, 100_000)
STARTS = st.lists(NAMES, min_size=1, max_size=8)
FARM = [f"s{n}.farm" for n in range(300)]


def domain_of(site):
    return site.partition(".")[2]


def site(name, centrality, pages=0):
    return KnownSite(name, centrality, [KnownPage(f"{name}/{n}", 1, -n) for n in range(pages)])


KNOWN = st.lists(
    st.builds(site, NAMES, st.floats(0, 1000), st.integers(0, 40)), unique_by=lambda s: s.site
)


def budgets_of(plan):
    return {job.site: job.budget for job in plan.jobs}


@settings(max_examples=150)
@given(LIMITS, STARTS, KNOWN, REACHES)
def test_a_plan_spends_its_limit_by_centrality_and_keeps_a_fifth(limit, starts, known, reach):
    plan = make_plan(limit, starts, known, reach=reach, domain_of=domain_of)
    budgets, by_name = budgets_of(plan), {s.site: s for s in known}
    assert sum(job.budget for job in plan.jobs) + plan.pool == limit
    assert 0 <= plan.per_new_site <= plan.per_new_domain <= plan.pool
    assert len(budgets.keys() & starts) == min(limit, len(set(starts)))
    assert sum(job.seeds for job in plan.jobs) <= 0.8 * limit + 1e-6
    for job in plan.jobs:
        mine = by_name.get(job.site, site(job.site, 0))
        assert job.pages == mine.pages[: job.budget]
        assert job.seeds <= len(job.pages)
        assert job.seeds < job.budget  # The start URL needs a task too.
        for other in known:
            if reach == "closed" and other.centrality < mine.centrality:
                assert budgets.get(other.site, 0) <= job.budget or other.site in starts


@given(LIMITS, STARTS, REACHES)
def test_the_first_execution_splits_evenly(limit, starts, reach):
    budgets = budgets_of(make_plan(limit, starts, [], reach=reach)).values()
    assert max(budgets) - min(budgets) <= 1


def test_a_site_that_others_link_to_gets_most_and_the_rest_a_floor():
    known = [site("famous", 2, 500), site("fan", 0), site("obscure", 0)]
    plan = make_plan(150, ["obscure", "fan", "famous"], known, reach="closed")
    assert budgets_of(plan) == {"famous": 130, "obscure": 10, "fan": 10}
    assert plan.jobs[0].seeds == 104


@given(st.integers(20, 100_000))
def test_neither_a_site_nor_a_farm_takes_a_wide_crawl(limit):
    plan = make_plan(limit, ["a.start"], [], reach="any_site")
    assert 0 < plan.jobs[0].budget <= limit / 4
    assert 0 < plan.per_new_site <= plan.per_new_domain <= limit / 5
    plan = make_plan(limit, ["a.start"], [], reach="subdomains")
    assert plan.jobs[0].budget == limit // 2
    assert 0 < plan.per_new_site <= limit / 9


@pytest.mark.parametrize("limit", [100, 100_000])
def test_a_known_farm_does_not_get_a_job_for_each_subdomain(limit):
    known = [site(name, 100) for name in FARM]
    plan = make_plan(limit, ["a.start"], known, reach="any_site", domain_of=domain_of)
    assert len(plan.jobs) == 4
    assert sum(job.budget for job in plan.jobs if job.site in FARM) <= limit / 4
    plan = make_plan(limit, ["www.farm"], known, reach="subdomains")
    assert budgets_of(plan)["www.farm"] == limit // 2


@given(LIMITS, STARTS, KNOWN, REACHES, st.integers(0, 5000), st.lists(NAMES, min_size=1))
def test_what_is_left_goes_to_the_hungry(limit, starts, known, reach, left, over_budget):
    plan = make_plan(limit, starts, known, reach=reach)
    more, budgets = share_leftover(left, over_budget, plan, domain_of), budgets_of(plan)
    assert sum(more.values()) == left
    assert more.keys() <= set(over_budget)
    planned = budgets.keys() & over_budget
    for a in planned:
        for b in planned:
            assert (more.get(a, 0) - 1) * budgets[b] <= (more.get(b, 0) + 1) * budgets[a]
    by_domain = Counter()
    for name in set(over_budget) - planned:
        by_domain[domain_of(name)] += more.get(name, 0)
    assert max(by_domain.values(), default=0) - min(by_domain.values(), default=0) <= 1


def test_a_farm_gets_no_more_of_what_is_left_than_a_single_site():
    plan = make_plan(1000, ["a.start"], [], reach="any_site")
    more = share_leftover(600, [*FARM, "a.lone"], plan, domain_of)
    assert more["a.lone"] == 300


def test_a_twin_stands_in_for_its_start_site():
    plan = make_plan(100, ["a.org", "b.org"], [], reach="closed")
    assert share_leftover(48, ["a.org", "www.b.org"], plan, str) == {"a.org": 24, "www.b.org": 24}
    assert share_leftover(48, [], plan, str) == {}
