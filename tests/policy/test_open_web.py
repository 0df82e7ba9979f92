import heapq

from crawlerproj.model.crawler import Options
from crawlerproj.policy.neighbours import Neighbours
from crawlerproj.policy.scope import Scope


def test_subdomains_end_at_the_registrable_domain():
    scope = Scope(Options(subdomains=True), ["https://shop.a.co.uk/x", "https://me.github.io/"])
    inside = ["https://a.co.uk/", "http://x.y.a.co.uk/", "https://docs.me.github.io/"]
    outside = ["https://b.co.uk/", "https://co.uk/", "https://you.github.io/", "https://aa.co.uk/"]
    assert [scope.refusal(url, 1) is None for url in inside + outside] == [True] * 3 + [False] * 4


def test_a_hundred_names_on_one_address_get_the_rate_of_four():
    neighbours, sent = Neighbours(), []
    due = [(0.0, f"site{n}") for n in range(100)]
    while due[0][0] < 10:
        now, site = heapq.heappop(due)
        turn = neighbours.turn_of(site, "one address", interval_s=0.2, now=now)
        sent += [site] * (turn <= now)
        heapq.heappush(due, (turn if turn > now else now + 0.2, site))
    assert 199 <= len(sent) <= 201 and len(set(sent)) == 100
