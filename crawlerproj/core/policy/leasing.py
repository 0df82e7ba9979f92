"""How many sites a worker should lease for whom, and when a lease should end."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from crawlerproj.core.policy.quotas import Demand, Shares, allocate

MOST_REQUESTS_PER_LEASE = 1000
CONTESTED_LEASE_S = 10
LONGEST_IDLE_LEASE_S = 2


def sites_to_lease(
    capacity: int, demands: Sequence[Demand], due_sites: Mapping[str, int], shares: Shares
) -> dict[str, int]:
    """Divide all slots as if none were taken, and lease where a share exceeds what is at hand.

    `demands` say what the worker has at hand, and `due_sites` what Redis has besides. So a
    saturated worker still fetches the work of a newcomer, who then gets the next free slot.
    """
    at_hand = {demand.execution: demand.held + demand.runnable for demand in demands}
    in_line = Counter(demand.brand for demand in demands if demand.runnable)
    wishful = []
    for demand in demands:
        # With thousands of executions queued, rotation alone would lease without end.
        crowded = in_line[demand.brand] >= capacity or in_line.total() >= 4 * capacity
        more = 0 if crowded else due_sites.get(demand.execution, 0)
        wishful.append(replace(demand, held=0, runnable=at_hand[demand.execution] + more))
    share = Counter(allocate(capacity, wishful, shares))
    return {name: slots - at_hand[name] for name, slots in share.items() if slots > at_hand[name]}


def lease_is_over(*, requests: int, age_s: float, contested: bool) -> bool:
    return requests >= MOST_REQUESTS_PER_LEASE or (contested and age_s >= CONTESTED_LEASE_S)


def batch_size(gap_s: float, connections: int) -> int:
    """Tasks to hold for a site: a few seconds' worth, so few are stranded if the worker dies."""
    return max(2 * connections, 64 if gap_s < 0.05 else min(64, round(3 / gap_s)))
