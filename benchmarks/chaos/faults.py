"""The kinds of faults. Each strikes, lasts a while, and mends what it broke."""

import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from random import Random

from benchmarks.chaos import sandbox
from benchmarks.chaos.fleet import LEASE_S, Fleet
from tests.support.servers import wait_until

STORES = ("redis", "sentinel", "mongo", "s3", "index")
_FAILOVER_S = 8


@dataclass(frozen=True)
class Kind:
    name: str
    share: int  # Of a thousand faults.
    part: str  # One of STORES, or a role of processes.
    strike: Callable[[Fleet, object, Random], None]


def kill(fleet, process, chance):
    pid = process.pid
    process.kill()
    wait_until(lambda: process.is_running() and process.pid != pid, "it is started again")


def freeze(fleet, process, chance):
    with _frozen(process):
        _last(chance)


def cut_off_from(store, fleet, process, chance):
    machines = {
        "redis": _names(*fleet.redis.servers, *fleet.redis.sentinels),
        "mongo": _names(*fleet.mongo.servers),
        "s3": ["s3"],
    }[store]
    # With only the replies lost, a write takes effect and its writer does not learn of it.
    cut = chance.choice((fleet.network.cut, fleet.network.dropping))
    with cut(machines, [process.name]):
        _last(chance)


def cut_off(fleet, process, chance):
    cut_off_from(chance.choice(("mongo", "s3")), fleet, process, chance)


def wipe_redis(fleet, _, chance):
    wait_until(lambda: _primary(fleet.redis).ask("FLUSHALL"), "Redis is wiped")


def redis_fails_over(how, fleet, _, chance):
    group, old = fleet.redis, _primary(fleet.redis)
    replicas = _names(*(server for server in group.servers if server is not old))
    with fleet.network.cut([old.name], replicas):  # They miss its last writes.
        time.sleep(chance.uniform(0.1, 0.7))
        with how(fleet, old, chance):
            _wait_for_another(group, old)


def redis_is_told_to_fail_over(fleet, _, chance):
    old = _primary(fleet.redis)
    wait_until(fleet.redis.fail_over, "a Sentinel agrees")
    _wait_for_another(fleet.redis, old)


def mongo_fails_over(how, fleet, _, chance):
    old = _primary(fleet.mongo)
    with how(fleet, old, chance):
        _wait_for_another(fleet.mongo, old)


def mongo_steps_down(fleet, _, chance):
    old = _primary(fleet.mongo)
    old.ask({"replSetStepDown": 3, "secondaryCatchUpPeriodSecs": 2})
    _wait_for_another(fleet.mongo, old)


def hit_any(servers_of, fleet, _, chance):
    server = chance.choice(servers_of(fleet))
    with chance.choice((killed, frozen))(fleet, server, chance):
        time.sleep(chance.uniform(0.2, 1.5))


def restart_s3(fleet, _, chance):
    fleet.s3.kill()
    time.sleep(chance.uniform(0.2, 1.5))
    fleet.s3.start()


def fill_disk(name, fleet, _, chance):
    with sandbox.full(fleet.folder / name):
        time.sleep(chance.uniform(1, 3))


def fill_home(fleet, process, chance):
    fill_disk(process.home.name, fleet, process, chance)


def fill_primarys_disk(store, fleet, _, chance):
    server = _primary(getattr(fleet, store))
    with sandbox.full(server.folder):
        if store == "mongo":  # Its journal has room set aside, and a checkpoint needs more.
            server.ask("fsync")
        time.sleep(chance.uniform(1, 2))
    if server.process.poll() is not None:
        server.start()


def fill_redis(fleet, _, chance):
    server = _primary(fleet.redis)
    server.ask("CONFIG SET", "maxmemory", 1)
    time.sleep(chance.uniform(0.5, 2))
    wait_until(lambda: server.ask("CONFIG SET", "maxmemory", 0), "Redis has room again")


@contextmanager
def killed(fleet, server, chance):
    server.kill()
    yield
    server.start()


def frozen(fleet, server, chance):
    return _frozen(server)


def partitioned(fleet, server, chance):
    """The old primary goes on answering one worker, which sees no other server of its kind."""
    stores = [*fleet.redis.servers, *fleet.redis.sentinels]
    others = [s for s in (stores if server in stores else fleet.mongo.servers) if s is not server]
    return fleet.network.cut(_names(server, chance.choice(fleet.workers)), _names(*others))


@contextmanager
def _frozen(victim):
    victim.freeze()
    try:
        yield
    finally:
        victim.thaw()


def _last(chance):
    """Most faults end within a lease, and a third outlast it."""
    time.sleep(
        chance.uniform(0.2, 2) if chance.random() < 2 / 3 else LEASE_S + chance.uniform(0, 2)
    )


def _names(*machines):
    return [machine.name for machine in machines]


def _primary(group):
    return wait_until(group.primary, "there is a primary")


def _wait_for_another(group, old):
    with suppress(AssertionError):  # The report counts the failovers that really happened.
        wait_until(
            lambda: time.sleep(0.2) or group.primary() not in (old, None), "a failover", _FAILOVER_S
        )


KINDS = (
    Kind("worker killed", 120, "workers", kill),
    Kind("worker frozen", 130, "workers", freeze),
    Kind("worker cut off from Redis", 60, "workers", partial(cut_off_from, "redis")),
    Kind("worker cut off from MongoDB or S3", 90, "workers", cut_off),
    Kind("worker's disk full", 30, "workers", fill_home),
    Kind("spider killed", 40, "spiders", kill),
    Kind("spider frozen", 35, "spiders", freeze),
    Kind("spider cut off from Redis", 20, "spiders", partial(cut_off_from, "redis")),
    Kind("spider cut off from MongoDB or S3", 25, "spiders", cut_off),
    Kind("processor killed", 90, "processors", kill),
    Kind("processor frozen", 90, "processors", freeze),
    Kind("processor cut off from MongoDB or S3", 70, "processors", cut_off),
    Kind("search index's disk full", 40, "index", partial(fill_disk, "index")),
    Kind("Redis wiped", 12, "redis", wipe_redis),
    Kind("Redis out of memory", 4, "redis", fill_redis),
    Kind("Redis's disk full", 4, "redis", partial(fill_primarys_disk, "redis")),
    Kind("Sentinel failover: primary killed", 6, "redis", partial(redis_fails_over, killed)),
    Kind("Sentinel failover: primary frozen", 6, "redis", partial(redis_fails_over, frozen)),
    Kind("Sentinel failover: partition", 6, "redis", partial(redis_fails_over, partitioned)),
    Kind("Sentinel failover: ordered", 6, "redis", redis_is_told_to_fail_over),
    Kind(
        "a Sentinel killed or frozen", 26, "sentinel", partial(hit_any, lambda f: f.redis.sentinels)
    ),
    Kind("replica-set failover: primary killed", 8, "mongo", partial(mongo_fails_over, killed)),
    Kind("replica-set failover: primary frozen", 8, "mongo", partial(mongo_fails_over, frozen)),
    Kind("replica-set failover: partition", 8, "mongo", partial(mongo_fails_over, partitioned)),
    Kind("replica-set failover: step-down", 10, "mongo", mongo_steps_down),
    Kind("any mongod killed or frozen", 8, "mongo", partial(hit_any, lambda f: f.mongo.servers)),
    Kind("MongoDB's disk full", 3, "mongo", partial(fill_primarys_disk, "mongo")),
    Kind("S3 killed", 15, "s3", restart_s3),
    Kind("S3's disk full", 30, "s3", partial(fill_disk, "s3")),
)
