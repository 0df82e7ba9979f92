"""Which request starts when: slots, quotas, the pace, retries and acknowledgements."""

import asyncio
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.core.model.outcome import Outcome, Verdict, permanent, transient
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.items import verdict_item
from crawlerproj.worker.robots_fetch import RobotsFetch
from tests.support.dispatching import START, Rig, in_a_loop, paths

TIMEOUT = transient("timeout")


def store(fetch):
    fetch.finish().send(verdict_item(fetch, Verdict(Outcome.NEW)).page, is_ours=True)


@in_a_loop
async def test_robots_txt_goes_alone_and_its_crawl_delay_sets_the_pace():
    rig = Rig()
    rig.queue(rig.execution(), robots=None)
    (robots,) = rig.send_all()
    assert isinstance(robots, RobotsFetch) and robots.url == "http://a.test/robots.txt"
    robots.answered(200, None, RobotsRules(b"User-agent: *\nCrawl-delay: 3"))
    rig.advance(2.9)
    assert rig.send_all() == []
    rig.advance(0.1)
    assert paths(rig.send_all()) == ["/0"]


@in_a_loop
async def test_an_origin_that_stays_down_costs_one_series_of_retries_and_no_request_for_a_task():
    rig = Rig()
    rig.queue(rig.execution(retries=2), robots=None)
    for _ in range(3):
        (robots,) = rig.send_all()
        robots.answered(503, None, RobotsRules())
        rig.advance(5)
    verdicts = [fetch.verdict_without_request.reason for fetch in iter(rig.next, None)]
    assert verdicts == ["robots_unavailable"] * 3


@in_a_loop
async def test_a_sites_connections_and_rate_hold_across_executions():
    rig = Rig()
    for name in "ab":
        rig.queue(rig.execution(name, rate=2, connections=2))
    assert len(first := rig.send_all()) == 1
    rig.advance(0.49)
    assert rig.send_all() == []
    rig.advance(0.01)
    (second,) = rig.send_all()
    assert second.execution is not first[0].execution
    rig.advance(10)
    assert rig.send_all() == []
    second.free_connection()
    assert len(rig.send_all()) == 1


@in_a_loop
async def test_a_newcomer_gets_the_next_free_slot_from_a_large_execution():
    rig = Rig(slots=8)
    large = rig.execution("large")
    for number in range(20):
        rig.queue(large, site=f"{number}.test")
    running = rig.send_all()
    rig.advance(1)
    rig.queue(rig.execution("small"), site="small.test")
    assert (len(running), rig.next()) == (8, None)
    store(running[0])
    assert [fetch.execution.id for fetch in rig.send_all()] == ["small"]


@in_a_loop
async def test_a_429_pauses_only_its_site_and_holds_no_slot():
    rig = Rig()
    state = rig.execution(connections=2)
    rig.queue(state)
    refused, dispatched = rig.next(), rig.next()
    refused.note_sent()
    refused.slow_down(429, 30)
    assert not dispatched.may_send()
    dispatched.put_back()
    assert refused.retry(transient("http_429")) and rig.dispatcher.open == 0
    rig.queue(state, 1, site="b.test")
    assert [fetch.url for fetch in rig.send_all()] == ["http://b.test/0"]
    rig.advance(30)
    assert [(fetch.url, fetch.task.attempts) for fetch in rig.send_all()] == [
        ("http://a.test/1", 1)
    ]


@in_a_loop
async def test_a_retry_goes_back_to_redis_until_the_retries_are_used_up():
    rig = Rig()
    state = rig.execution(retries=1)
    queue = rig.queue(state, 1)
    (fetch,) = rig.send_all()
    assert not fetch.retry(permanent("http_404")) and fetch.retry(TIMEOUT)
    (ack,) = state.acks
    assert START + 0.75 <= ack.due <= START + 1.25
    queue.add(ack.task, None)
    rig.advance(2)
    (fetch,) = rig.send_all()
    assert fetch.task.attempts == 2 and not fetch.retry(TIMEOUT)


@in_a_loop
async def test_a_stale_connection_earns_one_attempt_that_does_not_count():
    rig = Rig()
    rig.queue(rig.execution(), 1)
    assert rig.send_all()[0].send_again()
    (again,) = rig.send_all()
    assert not again.send_again() and again.task.attempts == 1


@in_a_loop
async def test_a_task_is_acknowledged_only_once_it_is_stored_and_after_the_winners_links():
    rig = Rig()
    state = rig.execution()
    rig.queue(state, 1)
    (fetch,) = rig.send_all()
    acknowledgement = fetch.finish()
    assert (state.acks, state.unflushed, rig.dispatcher.open) == ([], 1, 0)
    recorded = verdict_item(fetch, Verdict(Outcome.SKIPPED)).page
    recorded.passing_links = ["http://a.test/theirs"]
    acknowledgement.send(recorded, is_ours=False)
    assert "http://a.test/theirs" in [task.url for task in state.links]
    assert ([ack.due for ack in state.acks], state.unflushed) == ([None], 0)


@in_a_loop
async def test_nothing_starts_or_is_sent_without_the_lease():
    rig = Rig()
    rig.queue(rig.execution())
    dispatched, rig.leased = rig.next(), False
    assert rig.next() is None and not dispatched.may_send()


@in_a_loop
async def test_a_suspect_waits_for_redis_and_a_poison_task_gets_no_request():
    rig = Rig()
    suspects = rig.queue(rig.execution("a"), 1, deaths=2)
    assert rig.next() is None
    suspects.buffer[0].may_send = True
    rig.advance(0)
    assert rig.next().verdict_without_request is None
    rig.queue(rig.execution("b"), 1, site="b.test", deaths=5)
    assert rig.next().verdict_without_request.reason == "poison"


@in_a_loop
async def test_a_closed_queue_gives_its_tasks_back_and_hands_over_cookies_and_its_turn():
    rig = Rig()
    state = rig.execution(rate=1)
    queue = rig.queue(state)
    (fetch,) = rig.send_all()
    fetch.session.accept_cookies(fetch.url, ["sid=7; Path=/"])
    store(fetch)
    handover_state = queue.handover_state
    rig.dispatcher.close_queue(queue)
    assert [ack.due for ack in state.acks] == [None, 0, 0] and not rig.dispatcher.sites

    other = Rig()
    other.queue(other.execution(rate=1), handover_state=handover_state)
    assert other.next() is None
    other.advance(1)
    assert other.next().session.cookies_for("http://a.test/x") == {"sid": "7"}


@in_a_loop
async def test_a_subrequest_keeps_the_pace_goes_ahead_of_tasks_and_yields_to_a_pause():
    rig = Rig()
    rig.queue(rig.execution(rate=1))
    (fetch,) = rig.send_all()
    script = fetch.subrequest("http://a.test/app.js")
    turn = asyncio.ensure_future(script.wait_for_turn())
    await asyncio.sleep(0)
    assert not turn.done()
    rig.advance(1)
    assert rig.next() is None and await turn
    script.note_sent()
    script.slow_down(429, 30)
    assert await fetch.subrequest("http://b.test/x.js").wait_for_turn()
    assert not await fetch.subrequest("http://a.test/more.js").wait_for_turn()


STEPS = st.sampled_from(["send", "wait", "answer", "store", "put_back", "refuse"])


@settings(max_examples=60)
@given(st.lists(st.tuples(STEPS, st.integers(0, 9)), max_size=60))
@in_a_loop
async def test_any_order_of_events_keeps_the_limits_and_loses_no_task(steps):
    rig, active, sent_at = Rig(slots=3), [], {}
    states = [rig.execution(name, rate=2, retries=9) for name in "ab"]
    queues = [rig.queue(state, 4, site=site) for state in states for site in ("a.test", "b.test")]
    for step, pick in steps:
        if step == "send":
            for fetch in rig.send_all():
                site = fetch.url.split("/")[2]
                assert rig.time - sent_at.get(site, 0) >= 0.5 and fetch.may_send()
                sent_at[site] = rig.time
                active.append(fetch)
        elif step == "wait":
            rig.advance(pick / 4)
        elif active:
            fetch = active[pick % len(active)]
            {
                "answer": fetch.free_connection,
                "store": lambda fetch=fetch: store(fetch),
                "put_back": fetch.put_back,
                "refuse": lambda fetch=fetch: fetch.slow_down(429, 1),
            }[step]()
            active = [fetch for fetch in active if not fetch.concluded]
        assert rig.dispatcher.open == sum(state.open for state in states) <= 3
        assert all(site.open <= 2 for site in rig.dispatcher.sites.values())
        places = Counter(id(fetch.task) for fetch in active)
        places.update(id(queued.task) for queue in queues for queued in queue.buffer)
        places.update(id(ack.task) for state in states for ack in state.acks)
        assert list(places.values()) == [1] * 16
