"""The Lua transitions, on a real Redis."""

import asyncio
import socket
from datetime import UTC, datetime

import pytest
from redis import Redis

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.pace import Pace
from crawlerproj.stores.frontier.messages import (
    Build,
    ClosedQueue,
    LeaseRequest,
    Phase,
    SavedSite,
    TaskAck,
)
from crawlerproj.stores.frontier.redis_connection import open_frontier
from crawlerproj.stores.local.local_servers import LocalRedis

SITE = "a.test"


class Bench:
    """The frontier's methods without `await`, and the steps that most tests share."""

    def __init__(self, url):
        self.redis = Redis.from_url(url, decode_responses=True)
        self.redis.flushdb()
        self.runner = asyncio.Runner()
        self.frontier = open_frontier(RedisAddress(url))
        self.join("w1")
        self.join("w2")
        self.redis.delete("crawlerproj:lost-workers")

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.runner.run(
            getattr(self.frontier, name)(*args, **kwargs)
        )

    def join(self, worker, attached=None):
        return self.heartbeat(worker, 60, joining=True, attached=attached)

    def kill(self, worker):
        self.redis.zadd("crawlerproj:workers", {worker: 1})
        assert worker in self.join("reaper").dead
        self.retire(worker, leaving=False)

    def build(self, name, *paths, generation=1, brand="b", number=1, site=SITE, **options):
        crawler = Crawler("c", brand, "c", "", "", 1, Options(**options))
        execution = Execution(
            name, crawler, number, State.QUEUED, 4, frozenset(), datetime.now(UTC), serial=number
        )
        builder, build = "builder", Build(name, generation)
        self.join(builder)
        assert self.claim_build(builder, name, broken=generation - 1)
        assert self.begin_build(builder, execution, generation)
        self.admit(builder, build, [Task(f"http://{site}{path}") for path in paths])
        assert self.finish_build(build)
        return build

    def offer(self, build, path, depth):
        self.admit("w2", build, [Task(f"http://{SITE}{path}", depth)])

    def open(self, worker, build, *named):
        return self.lease(worker, [LeaseRequest(build, 10, list(named))])

    def tasks(self, worker, build, count=100):
        self.open(worker, build)
        (taken,) = self.take(worker, [(build, SITE, count)])
        return taken.tasks

    def finish(self, worker, build, tasks, due=None):
        self.ack(worker, build, [TaskAck(task, SITE, due) for task in tasks])

    def leave(self, worker, build, pace=None, due=0):
        self.release(
            worker,
            [ClosedQueue(build, SITE, 0, "", "")],
            [SavedSite(SITE, pace or Pace(), due, 60)],
        )

    def make_due(self, build):
        self.redis.zadd(f"crawlerproj:execution:{build.execution}:sites", {SITE: 0}, xx=True)

    def discovered(self, worker, count=32):
        statuses = self.survey(worker, [], discover=count).statuses
        return [status.execution for status in statuses if status.due_sites]


@pytest.fixture
def bench(home):
    bench = Bench(LocalRedis(home).url + "?db=1")
    yield bench
    bench.close()
    bench.runner.close()
    bench.redis.close()


def paths(tasks):
    return [task.url.removeprefix(f"http://{SITE}") for task in tasks]


def test_tasks_come_once_and_shallowest_first(bench):
    build = bench.build("e")
    for path, depth in [("/deep", 2), ("/b", 1), ("/a", 1), ("/b", 1), ("/a", 3)]:
        bench.offer(build, path, depth)
    assert paths(bench.tasks("w1", build)) == ["/b", "/a", "/deep"]


def test_max_pages_is_exact_and_says_when_it_cut(bench):
    build = bench.build("e", "/1", "/2", "/2", max_pages=2)
    assert not bench.status("e").capped
    bench.offer(build, "/3", 1)
    assert (bench.status("e").admitted, bench.status("e").capped) == (2, True)


def test_an_execution_is_complete_only_when_its_holder_has_acknowledged_all(bench):
    build = bench.build("e", "/1", "/2")
    first, second = bench.tasks("w1", build)
    bench.finish("w1", build, [first, first])
    bench.finish("w2", build, [second])
    assert (bench.status("e").open, bench.status("e").complete) == (1, False)
    bench.finish("w1", build, [second])
    assert bench.status("e").complete


def test_a_retry_keeps_its_attempts_and_waits_until_it_is_due(bench):
    build = bench.build("e", "/soon", "/late")
    soon, late = bench.tasks("w1", build)
    soon.attempts, now = 3, bench.join("w2").now
    bench.finish("w1", build, [soon], due=now)
    bench.finish("w1", build, [late], due=now + 500)
    (taken,) = bench.take("w1", [(build, SITE, 9)])
    assert [(task.url, task.attempts) for task in taken.tasks] == [(soon.url, 3)]
    assert taken.more_at == pytest.approx(now + 500, abs=0.01)


@pytest.mark.parametrize("stage", ["queued", "out", "recorded"])
def test_a_shorter_way_is_passed_on_at_any_stage(bench, stage):
    build = bench.build("e")
    bench.offer(build, "/x", 5)
    out = [] if stage == "queued" else bench.tasks("w1", build)
    if stage == "recorded":
        bench.finish("w1", build, out)
    bench.offer(build, "/x", 2)
    bench.finish("w1", build, out)
    assert [task.depth for task in bench.tasks("w1", build)] == [2]
    assert (bench.status("e").admitted, bench.status("e").open) == (1, 1)


def test_a_site_has_one_holder_who_is_told_of_other_work_there(bench):
    first, second = bench.build("e1", "/1"), bench.build("e2", "/1", brand="other")
    assert len(bench.open("w1", first)) == 1
    assert bench.open("w2", second) == []
    assert bench.take("w2", [(first, SITE, 1)]) == [None]
    assert bench.survey("w1", []).inbox == [("e2", SITE)]
    assert [queue.execution for queue in bench.open("w1", second, SITE)] == ["e2"]


def test_the_pace_passes_on_with_the_site_and_holds_it_back(bench):
    build, now = bench.build("e", "/1"), bench.join("w2").now
    bench.open("w1", build)
    bench.leave("w1", build, Pace(penalty=3))
    assert bench.open("w2", build)[0].pace.penalty == 3
    bench.leave("w2", build, due=now + 500)
    assert bench.open("w1", build) == []
    assert bench.status("e").next_due == pytest.approx(now + 500, abs=0.01)


def test_who_waits_for_a_site_gets_it_before_its_last_holder(bench):
    first, second = bench.build("e1", "/1"), bench.build("e2", "/1")
    bench.join("a1", attached="e1")
    bench.join("a2", attached="e2")
    bench.open("a1", first)
    assert bench.open("a2", second) == []
    assert bench.survey("a1", []).wanted == [SITE]
    bench.leave("a1", first)
    assert bench.open("a1", first) == []
    bench.make_due(second)
    assert len(bench.open("a2", second)) == 1


def test_a_dead_workers_tasks_and_sites_come_back_and_it_cannot_return(bench):
    build = bench.build("e", *(f"/{n}" for n in range(1200)))
    held = bench.tasks("w1", build, 1100)
    bench.kill("w1")
    assert not bench.heartbeat("w1", 60).alive
    bench.finish("w1", build, held)
    tasks = bench.tasks("w2", build, 2000)
    assert (len(tasks), sum(task.deaths for task in tasks)) == (1200, 1100)


def test_past_two_deaths_only_a_task_that_was_sent_is_blamed(bench):
    build = bench.build("e", "/bystander", "/poison")
    for worker in ("a", "b", "c"):
        bench.join(worker)
        poison = next(task for task in bench.tasks(worker, build) if "poison" in task.url)
        bench.mark_suspects(worker, [("e", poison)])
        bench.kill(worker)
    bench.tasks("w1", build)
    bench.retire("w1", leaving=True)
    assert {t.url[-6:]: t.deaths for t in bench.tasks("w2", build)} == {"tander": 2, "poison": 3}


def test_standing_workers_leave_attached_and_paused_executions_alone(bench):
    build = bench.build("e", "/1")
    bench.join("a", attached="e")
    assert (bench.discovered("w1"), bench.open("w1", build)) == ([], [])
    bench.kill("a")
    assert bench.discovered("w1") == ["e"]
    bench.set_paused("e", paused=True)
    assert (bench.discovered("w1"), bench.open("w1", build)) == ([], [])
    bench.set_paused("e", paused=False)
    assert bench.discovered("w1") == ["e"]


def test_a_survey_is_bounded_and_finds_the_oldest_and_the_small_brand(bench):
    for n in range(60):
        bench.build(f"big{n:02}", "/", brand="big", number=2, site=f"s{n}.test")
    bench.build("small", "/", brand="small", number=2)
    found = bench.discovered("w1", count=4)
    assert {"big00", "small"} <= set(found) and len(found) <= 6


def test_work_of_an_older_generation_is_ignored(bench):
    old = bench.build("e", "/1")
    held = bench.tasks("w1", old)
    new = bench.build("e", "/1", generation=2)
    bench.offer(old, "/stale", 1)
    bench.finish("w1", old, held)
    assert bench.take("w1", [(old, SITE, 1)]) == [None]
    bench.leave("w1", old)
    assert paths(bench.tasks("w2", new)) == ["/1"]


@pytest.mark.parametrize("lost", ["", ":tasks", ":sites"])
def test_missing_keys_mean_rebuild_and_never_finished(bench, lost):
    bench.build("e", "/1")
    bench.redis.delete(f"crawlerproj:execution:e{lost}")
    assert (bench.status("e").needs_building, bench.status("e").complete) == (True, False)


def test_a_redis_that_restarted_voids_workers_and_frontiers(bench):
    bench.build("e", "/1")
    for key, field in [("epoch", None), ("execution:e", "epoch")]:
        key = f"crawlerproj:{key}"
        bench.redis.hset(key, field, "earlier") if field else bench.redis.set(key, "earlier")
    assert not bench.heartbeat("w1", 60).alive
    assert bench.status("e").phase is Phase.MISSING


def test_a_promoted_replica_voids_all_before_any_heartbeat_and_each_time(bench):
    """Else it would take a page's acknowledgement although it lacks the page's links."""
    for generation in (1, 2):
        build = bench.build("e", "/1", generation=generation)
        bench.redis.delete("crawlerproj:lost-workers")
        bench.join("w1")
        taken = bench.tasks("w1", build)
        with socket.create_server(("127.0.0.1", 0)) as mute:
            bench.redis.replicaof(*mute.getsockname())
            bench.redis.replicaof("no", "one")
        bench.finish("w1", build, taken)
        assert (len(taken), bench.status("e").phase) == (1, Phase.MISSING)
        bench.retire("w1", leaving=True)


def test_no_site_is_leased_while_the_workers_of_an_emptied_redis_may_not_know(bench):
    bench.redis.flushdb()
    bench.join("w3")
    assert bench.redis.pexpire("crawlerproj:lost-workers", 600_000)  # No load outlasts this.
    new = bench.build("new", "/1")
    assert not bench.heartbeat("w1", 60).alive
    assert bench.open("w3", new) == []
    bench.redis.delete("crawlerproj:lost-workers")
    bench.make_due(new)
    assert paths(bench.tasks("w3", new)) == ["/1"]


def test_one_worker_builds_at_a_time(bench):
    assert (bench.claim_build("w1", "e"), bench.claim_build("w2", "e")) == (True, False)
    bench.kill("w1")
    assert bench.claim_build("w2", "e")


def test_nothing_stays_behind_but_a_sites_pace_which_expires(bench):
    build = bench.build("e", "/1", "/2")
    bench.finish("w1", build, bench.tasks("w1", build, 1), due=2e9)
    bench.drop("e")
    for worker in ("w1", "w2", "builder"):
        bench.retire(worker, leaving=True)
    assert [key for key in bench.redis.scan_iter() if bench.redis.ttl(key) < 0] == [
        "crawlerproj:epoch"
    ]
