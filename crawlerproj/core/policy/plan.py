"""Plans how an execution's tasks are shared between sites, and which pages each starts from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Literal, NamedTuple, TypeVar

Reach = Literal["closed", "subdomains", "any_site"]
K = TypeVar("K")

DISCOVERY_SHARE = 0.2
_FLOORS_SHARE = 0.2
# Scores are raised to this power because harmonic centrality is flat: in a small-world graph the
# best site scores only about twice the median.
_SHARPNESS = 6
# A plan takes in no more sites than it can give this many tasks on average.
_WORTHWHILE_JOB = 5
_SITES_PER_DOMAIN = 3


class KnownPage(NamedTuple):
    url: str
    depth: int
    centrality: float
    fetched: bool = True  # False if the URL has only been seen as a link.


@dataclass(frozen=True, slots=True)
class KnownSite:
    site: str
    centrality: float
    pages: list[KnownPage]  # Most central first.


@dataclass(frozen=True, slots=True)
class Job:
    site: str
    budget: int
    pages: list[KnownPage]  # Most central first.
    seeds: int  # How many of the pages are queued at the start.
    # The most central pages that were never fetched. They are queued at the start too.
    discoveries: list[KnownPage]

    @property
    def first_pages(self) -> list[KnownPage]:
        return self.pages[: self.seeds] + self.discoveries


@dataclass(frozen=True, slots=True)
class Plan:
    jobs: list[Job]
    pool: int  # The tasks shared by all sites that have no job.
    per_new_site: int
    per_new_domain: int


def make_plan(
    limit: int,
    start_sites: Sequence[str],
    known: Sequence[KnownSite],
    *,
    reach: Reach,
    domain_of: Callable[[str], str] = str,
) -> Plan:
    """Return a plan whose job budgets and pool add up to `limit`, with the largest job first.

    On the open web, `domain_of` keeps a known farm of subdomains from getting a job for each.
    """
    by_name = {site.site: site for site in known}
    starts = [by_name.get(name) or KnownSite(name, 0, []) for name in dict.fromkeys(start_sites)]
    starts = _most_central_first(starts)[:limit]
    start_names = set(start_sites)
    others = _most_central_first([s for s in by_name.values() if s.site not in start_names])
    if reach == "any_site":
        others = _few_per_domain(others, domain_of)

    # Once other sites are known, discovery is half new sites and half new pages of known ones.
    pool_share = 0 if reach == "closed" else DISCOVERY_SHARE / (2 if others else 1)
    for_jobs = max(len(starts), limit - round(limit * pool_share))
    if reach == "subdomains":
        for_starts = max(len(starts), limit // 2) if starts else 0
        rest = for_jobs - for_starts
        budgets = _budgets(for_starts, starts) | _budgets(rest, others[: rest // _WORTHWHILE_JOB])
    else:
        room = for_jobs if reach == "closed" else for_jobs // _WORTHWHILE_JOB
        budgets = _budgets(for_jobs, starts + others[: max(0, room - len(starts))])
    if reach == "any_site":
        budgets = _capped(budgets, limit // 4, lambda s: (s,) if s in start_names else domain_of(s))

    planned = sum(budgets.values())
    seed_share = min(1 - DISCOVERY_SHARE / 2, (1 - DISCOVERY_SHARE) * limit / max(1, planned))
    jobs = []
    for site in _most_central_first(starts + others):
        if budget := budgets.get(site.site):
            pages = site.pages[:budget]
            seeds = min(len(pages), int(budget * seed_share))
            # Following links alone would lead to the same stored pages each time.
            unfetched = [page for page in site.pages[seeds:] if not page.fetched]
            jobs.append(
                Job(site.site, budget, pages, seeds, unfetched[: (budget - seeds) * 3 // 4])
            )
    jobs.sort(key=lambda job: -job.budget)
    return Plan(jobs, limit - planned, *_new_site_limits(limit - planned, reach))


def share_leftover(
    left: int, sites_over_budget: Sequence[str], plan: Plan, domain_of: Callable[[str], str]
) -> dict[str, int]:
    """Share `left` unused tasks between the sites that have links waiting over their budget."""
    budgets = {job.site: job.budget for job in plan.jobs}
    weights: dict[str | None, float] = {}  # None stands for all the new sites.
    new_by_domain = defaultdict(list)
    for site in dict.fromkeys(sites_over_budget):
        if site in budgets:
            weights[site] = budgets[site]
        else:
            new_by_domain[domain_of(site)].append(site)
    if new_by_domain:
        weights[None] = _weight_of_new_sites(list(new_by_domain.values()), plan)

    shares = _apportion(left, weights)
    more = {site: share for site, share in shares.items() if site is not None}
    for domain, share in _apportion(shares.get(None, 0), dict.fromkeys(new_by_domain, 1)).items():
        more |= _apportion(share, dict.fromkeys(new_by_domain[domain], 1))
    return {site: share for site, share in more.items() if share}


def _most_central_first(sites: list[KnownSite]) -> list[KnownSite]:
    return sorted(sites, key=lambda site: -site.centrality)


def _few_per_domain(sites: list[KnownSite], domain_of: Callable[[str], str]) -> list[KnownSite]:
    seen: Counter[str] = Counter()
    kept = []
    for site in sites:
        seen[domain := domain_of(site.site)] += 1
        if seen[domain] <= _SITES_PER_DOMAIN:
            kept.append(site)
    return kept


def _budgets(total: int, sites: list[KnownSite]) -> dict[str, int]:
    if not sites:
        return {}
    floor = max(1, int(total * _FLOORS_SHARE / len(sites)))
    best = max(site.centrality for site in sites)
    weights = {s.site: (s.centrality / best) ** _SHARPNESS if best else 1 for s in sites}
    shares = _apportion(total - floor * len(sites), weights)
    return {site: floor + share for site, share in shares.items()}


def _capped(
    budgets: dict[str, int], most: int, group_of: Callable[[str], Hashable]
) -> dict[str, int]:
    """Scale down the budgets of each group of sites that has more than `most` in all."""
    totals: Counter[Hashable] = Counter()
    for site, budget in budgets.items():
        totals[group_of(site)] += budget
    return {
        site: max(1, budget * most // max(most, totals[group_of(site)]))
        for site, budget in budgets.items()
    }


def _new_site_limits(pool: int, reach: Reach) -> tuple[int, int]:
    """Return how many of the pool's tasks one new site, and one new domain, may take."""
    if not pool:
        return 0, 0
    if reach != "any_site":
        return max(1, pool // 5), pool
    # The square root lets a larger crawl grow both wider and deeper.
    per_site = max(1, min(isqrt(pool), pool // 8))
    return per_site, max(per_site, min(_SITES_PER_DOMAIN * per_site, pool // 4))


def _weight_of_new_sites(domains: list[list[str]], plan: Plan) -> float:
    if plan.pool:
        allowed = (min(plan.per_new_domain, len(sites) * plan.per_new_site) for sites in domains)
        return min(plan.pool, sum(allowed))
    # In a closed crawl a new site stands in for a start site, so it counts as an average one.
    return len(domains) * (
        sum(job.budget for job in plan.jobs) / len(plan.jobs) if plan.jobs else 1
    )


def _apportion(total: int, weights: Mapping[K, float]) -> dict[K, int]:
    """Split `total` in proportion to the weights, by largest remainder. Earlier keys win ties."""
    # Integer weights make the shares add up exactly.
    exact = {key: round(weight * 2**32) for key, weight in weights.items()}
    whole = sum(exact.values())
    parts = {key: divmod(total * weight, whole) for key, weight in exact.items()}
    shares = {key: part[0] for key, part in parts.items()}
    for key in sorted(parts, key=lambda key: -parts[key][1])[: total - sum(shares.values())]:
        shares[key] += 1
    return shares
