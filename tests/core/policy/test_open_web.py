import heapq

from crawlerproj.core.model.options import Options
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.fast_pass import most_urgent, new_or_hinted
from crawlerproj.core.policy.ip_pacing import AddressTurns, address_gap_s
from crawlerproj.core.policy.revisit_intervals import History
from crawlerproj.core.policy.scope import Scope


def test_subdomains_end_at_the_registrable_domain():
    scope = Scope(Options(subdomains=True), ["https://shop.a.co.uk/x", "https://me.github.io/"])
    inside = ["https://a.co.uk/", "http://x.y.a.co.uk/", "https://docs.me.github.io/"]
    outside = ["https://b.co.uk/", "https://co.uk/", "https://you.github.io/", "https://aa.co.uk/"]
    assert [scope.refusal(url, 1) is None for url in inside + outside] == [True] * 3 + [False] * 4


def test_a_hundred_names_on_one_address_get_the_rate_of_four():
    processes, sent, free_at = [AddressTurns(), AddressTurns()], [], 0
    due = [(0.0, f"site{n}") for n in range(100)]
    while due[0][0] < 10:
        now, site = heapq.heappop(due)
        turns = processes[int(site[-1]) % 2]
        if turns.turn_of(site, now) is None:
            turns.note_booked(site, max(free_at, now), alone=False)
            free_at = max(free_at, now) + address_gap_s(0.2)
            turn = turns.turn_of(site, now)
        else:
            turn = now
        sent += [site] * (turn <= now)
        heapq.heappush(due, (turn if turn > now else now + 0.2, site))
    assert 199 <= len(sent) <= 201 and len(set(sent)) == 100


def test_a_pass_takes_the_most_overdue_within_the_rate():
    due = [(Task(f"http://a.test/{n}"), History(0, 90, 0)) for n in range(50)]
    due += [(Task("http://a.test/news"), History(90, 92, 90)), (Task("http://b.test/"), None)]
    taken = [task.url for task in most_urgent(due, Options(fast_crawl="2s"), now=100)]
    assert (len(taken), taken[0], taken[-1]) == (11, "http://a.test/news", "http://b.test/")


def test_a_sitemap_that_dates_everything_today_gives_no_hint():
    def hinted(count):
        tasks = [Task(f"/{n}", modified_at=50 if n < count else 1) for n in range(20)]
        return len(new_or_hinted(tasks, {task.url: 10 for task in tasks}, now=60, least_s=5))

    assert (hinted(3), hinted(20)) == (3, 0)
