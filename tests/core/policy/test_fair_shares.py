import random
from collections import Counter

import pytest

from crawlerproj.core.policy.fair_shares import FairShares


@pytest.mark.parametrize("seed", range(10))
def test_brands_get_equal_time_whatever_their_crawlers_and_their_costs(seed):
    pick = random.Random(seed)
    costs = {
        (brand, f"c{n}"): pick.uniform(0.01, 1)
        for brand in "abc"
        for n in range(pick.randint(1, 20))
    }
    shares, used, now = FairShares(), Counter(), 0.0
    while now < 200:
        owner = min(costs, key=lambda owner: shares.rank(*owner, now=now))
        now += costs[owner]
        shares.charge(*owner, costs[owner], now=now)
        used[owner[0]] += costs[owner]
    assert max(used.values()) < 1.1 * min(used.values())


def test_use_fades_with_the_half_life():
    shares = FairShares(half_life_s=10)
    shares.charge("a", "one", 8, now=0)
    shares.charge("a", "two", 4, now=10)
    assert shares.rank("a", "one", now=20) == (4, 2)
    assert shares.rank("b", "one", now=20) == (0, 0)
