import asyncio
import os
import signal
import time

import pytest

from crawlerproj.core.policy.backlog import Backlog
from crawlerproj.core.policy.fair_shares import Account
from crawlerproj.worker.page_work import PageWork
from crawlerproj.worker.parser_pool import ParserDied
from tests.support.dispatching import Rig, in_a_loop
from tests.support.site import html, robots

HUGE = 10**9


class Owner:
    def __init__(self, brand, crawler="c"):
        self.account = Account(brand, crawler)

    def set_aside(self, size):
        pass


@in_a_loop
async def test_a_newcomer_goes_ahead_of_a_brand_with_many_crawlers():
    work, order = PageWork(shared=True), []

    def job(name):
        return lambda: (time.sleep(0.006), order.append(name))

    giant = [work.in_turn(Owner("giant", f"c{n}"), job("giant")) for n in range(20)]
    await asyncio.gather(*giant, work.in_turn(Owner("small"), job("small")))
    assert order.index("small") == 1 and len(order) == 21


@in_a_loop
async def test_costly_work_runs_in_a_child_that_may_fail_or_die():
    work, owner = PageWork(shared=True), Owner("a")
    assert await work.compute(owner, 10, os.getpid) == os.getpid()
    child = await work.compute(owner, HUGE, os.getpid)
    assert child != os.getpid()
    with pytest.raises(ValueError, match="invalid literal"):
        await work.compute(owner, HUGE, int, "x")
    os.kill(child, signal.SIGKILL)
    assert await work.compute(owner, HUGE, os.getpid) not in (child, os.getpid())
    with pytest.raises(ParserDied):
        await work.compute(owner, HUGE, os._exit, 1)
    work.close()


@in_a_loop
async def test_a_brands_costly_pages_keep_no_other_brands_waiting():
    work = PageWork(shared=True)
    slow = [
        asyncio.ensure_future(work.compute(Owner("giant", f"c{n}"), HUGE, time.sleep, 600))
        for n in range(5)
    ]
    assert await work.compute(Owner("small"), HUGE, abs, -1) == 1
    for task in slow:
        task.cancel()
    await asyncio.wait(slow)
    work.close()


@in_a_loop
async def test_small_pages_that_proved_costly_leave_the_loop():
    work, owner = PageWork(shared=True), Owner("a")
    costly = "__import__('os').getpid() + 0 * sum(range(8_000_000))"
    assert await work.compute(owner, 1000, eval, costly) == os.getpid()
    assert await work.compute(owner, 1000, eval, costly) != os.getpid()
    assert await work.compute(Owner("b"), 1000, eval, "__import__('os').getpid()") == os.getpid()
    work.close()


@in_a_loop
async def test_responses_that_wait_hold_back_only_their_crawler_and_no_slot():
    rig = Rig(slots=2)
    giant = rig.execution("giant", connections=9)
    rig.queue(giant, 9)
    waiting = rig.send_all()
    for fetch in waiting:
        fetch.set_aside(9_800_000)
    rig.queue(rig.execution("small"), 1, site="b.test")
    assert [fetch.execution.id for fetch in rig.send_all()] == ["small"]
    for fetch in waiting:
        fetch.finish()
    assert [fetch.execution.id for fetch in rig.send_all()] == ["giant"]
    assert (giant.open, rig.dispatcher.open) == (1, 2)


def test_a_brands_backlog_is_limited_however_many_crawlers_it_has():
    backlog = Backlog()
    for n in range(10):
        backlog.add(n, "giant", f"c{n}", 4_000_000)
    owners = [("giant", "c0"), ("giant", "new"), ("small", "c0")]
    assert [backlog.holds_back(*owner) for owner in owners] == [True, False, False]


@pytest.mark.long
def test_a_worker_gets_the_same_of_large_pages_and_long_rules(lone_cli, serve):
    cli, filler = lone_cli, "<p>Some words of a long report.</p>" * 40_000
    rules = "User-agent: *\n" + "".join(f"Disallow: /*/x{n}*?\n" for n in range(20_000))
    links = [
        "/a/x7?b",
        "/big",
        *(f"/#{n}" for n in range(3)),
        *(f"/no/x1?{n}" for n in range(2500)),
    ]
    site = serve({"/robots.txt": robots(rules), "/": html("Home", *links) + filler})
    site.routes["/big"] = lambda asked: f"{html('Big')}<main>{filler}</main><!-- {asked.nth} -->"
    cli.start("worker", "--no-process")
    cli.submit("c", site.url, "--no-cut-traps")
    first = cli.wait("c")
    assert (first.counts, first.rows["/big"].title) == ({"new": 2, "skipped": 2501}, "Big")
    assert cli.run("cat", "c", site.url).stdout.decode() == site.routes["/"]
    site.routes["/"] += "<p>An edit.</p>"
    cli.submit("c", site.url, "--no-cut-traps")
    second = cli.wait("c").verdicts
    assert (second["/"], second["/big"]) == ("changed", "unchanged")
