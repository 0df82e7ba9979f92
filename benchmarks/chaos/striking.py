"""Deals the faults into bursts, and strikes each burst once the fleet is at work again."""

import math
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pymongo.errors import PyMongoError

from benchmarks.chaos.faults import STORES
from tests.support.servers import wait_until

_FAULTS_IN_A_BURST = 16
_REQUESTS_BETWEEN_BURSTS = 50
_LONGEST_STANDSTILL_S = 300
_WAIT_FOR_A_VICTIM_S = 1.5
_RESTART_A_STUCK_SERVER_S = 40


def deal(kinds, count, seed):
    """Return bursts, each of which maps parts of the fleet to faults with seeds of their own.

    Every kind is in them, and a store has at most one fault in a burst.
    """
    chance, by_part = random.Random(seed), defaultdict(list)
    places = [(n / kind.share, kind) for kind in kinds for n in range(count)]
    for _, kind in sorted(places, key=lambda place: place[0])[:count]:
        by_part[kind.part].append((kind, chance.getrandbits(32)))
    needed = [len(by_part[store]) for store in STORES]
    bursts = [defaultdict(list) for _ in range(max(math.ceil(count / _FAULTS_IN_A_BURST), *needed))]
    for part, faults in by_part.items():
        chance.shuffle(faults)
        chance.shuffle(bursts)
        for number, fault in enumerate(faults):
            bursts[number % len(bursts)][part].append(fault)
    return bursts


class Striker:
    def __init__(self, fleet, workload, log):
        self._fleet, self._workload, self._log = fleet, workload, log
        self.struck, self.at_work = Counter(), Counter()

    def strike(self, bursts):
        for burst in bursts:
            self._let_work()
            with ThreadPoolExecutor(100) as pool:
                jobs = [
                    pool.submit(self._strike, *blow)
                    for part, faults in burst.items()
                    for blow in self._with_victims(part, faults)
                ]
            for job in jobs:
                kind, at_work = job.result()
                self.struck[kind.name] += 1
                self.at_work[kind.name] += at_work

    def _let_work(self):
        """Without this, a slow machine would pass by doing nothing."""
        enough = self._workload.requests() + _REQUESTS_BETWEEN_BURSTS
        _let_recover(self._fleet.redis)
        _let_recover(self._fleet.mongo)
        wait_until(
            lambda: self._workload.requests() >= enough and self._workload.asked_lately(),
            "the fleet crawls again",
            _LONGEST_STANDSTILL_S,
        )
        _within(2, lambda: any(map(self._is_at_work, self._fleet.processors)))

    def _with_victims(self, part, faults):
        """Busy processes come first. One that gets two faults gets different kinds, if it can."""
        victims = self._fleet.roles.get(part, [None])
        victims = sorted(victims, key=lambda victim: not self._is_at_work(victim))
        was_at_work = {victim: self._is_at_work(victim) for victim in victims}
        for number, (kind, seed) in enumerate(sorted(faults, key=lambda fault: fault[0].name)):
            victim = victims[number % len(victims)]
            yield kind, seed, victim, was_at_work[victim]

    def _strike(self, kind, seed, victim, at_work):
        at_work = at_work or _within(_WAIT_FOR_A_VICTIM_S, lambda: self._is_at_work(victim))
        self._note(kind, victim, "strikes" if at_work else "strikes, though no work is under way")
        kind.strike(self._fleet, victim, random.Random(seed))
        self._note(kind, victim, "is over")
        return kind, at_work

    def _is_at_work(self, victim):
        if victim not in self._fleet.processors:
            return self._workload.asked_lately(by=victim.label if victim else "")
        with suppress(PyMongoError):
            held = {"holder": {"$regex": f"^{victim.pid}-"}}
            return bool(self._fleet.database.processing.find_one(held, []))
        return False

    def _note(self, kind, victim, event):
        when = f"{time.strftime('%X')} {time.monotonic():.2f}"
        self._log.write(f"{when} {kind.name} {victim.label if victim else ''} {event}\n")


def _within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.08)
    return holds


def _let_recover(group):
    for attempt in range(1, 6):
        deadline = time.monotonic() + attempt * _RESTART_A_STUCK_SERVER_S
        while time.monotonic() < deadline:
            if group.is_settled():
                return
            for server in group.servers:
                if server.process.poll() is not None:
                    server.start()
            time.sleep(0.5)
        for server in set(group.servers) - {group.primary()}:
            server.kill()
    raise AssertionError("the servers have not recovered")
