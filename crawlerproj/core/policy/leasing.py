"""Decides how many sites a worker leases for each execution, and when a lease ends."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from crawlerproj.core.policy.quotas import Demand, Shares, allocate

MOST_REQUESTS_PER_LEASE = 1000
CONTESTED_LEASE_S = 10
LONGEST_IDLE_LEASE_S = 2
# Workers take up to a heartbeat to notice that Redis lost their leases.
HOLD_AFTER_REBUILD_S = 2


def sites_to_lease(
    capacity: int, demands: Sequence[Demand], due_sites: Mapping[str, int], shares: Shares
) -> dict[str, int]:
    """Return how many more sites to lease for each execution.

    All slots are divided as if none were taken, and an execution leases sites where its share
    exceeds the work that the worker holds for it. So a saturated worker still fetches work for a
    new execution, which then gets the next free slot.

    `demands` describe the work that the worker holds, and `due_sites` counts the sites due in
    Redis.
    """
    buffered = {demand.execution: demand.held + demand.runnable for demand in demands}
    runnable_by_brand = Counter(demand.brand for demand in demands if demand.runnable)
    with_due_sites = []
    for demand in demands:
        # Without this bound, rotating through thousands of queued executions would lease without
        # end.
        crowded = (
            runnable_by_brand[demand.brand] >= capacity or runnable_by_brand.total() >= 4 * capacity
        )
        more = 0 if crowded else due_sites.get(demand.execution, 0)
        with_due_sites.append(replace(demand, held=0, runnable=buffered[demand.execution] + more))
    share = Counter(allocate(capacity, with_due_sites, shares))
    return {name: slots - buffered[name] for name, slots in share.items() if slots > buffered[name]}


def lease_is_over(*, requests: int, age_s: float, contested: bool) -> bool:
    return requests >= MOST_REQUESTS_PER_LEASE or (contested and age_s >= CONTESTED_LEASE_S)


def batch_size(gap_s: float, connections: int) -> int:
    """Return how many tasks to hold for a site.

    A few seconds' worth keeps the number of stranded tasks small if the worker dies.
    """
    return max(2 * connections, 64 if gap_s < 0.05 else min(64, round(3 / gap_s)))
