"""Deals the faults into bursts, and strikes each burst once the fleet is at work again."""

import math
import os
import random
import shutil
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue

from pymongo.errors import PyMongoError

from benchmarks.chaos.faults import STORES

_FAULTS_IN_A_BURST = 16
_REQUESTS_BETWEEN_BURSTS = 50
_LONGEST_STANDSTILL_S = 300
_WAIT_FOR_A_STEP_S = 6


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
        self._settled_at = dict.fromkeys(("redis", "mongo"), time.monotonic())

    def strike(self, bursts):
        bursts, postponed = deque(bursts), {"redis": deque(), "mongo": deque()}
        for_processors, later = SimpleQueue(), []
        for processor in self._fleet.processors:
            for_processors.put(processor)
        with (
            ThreadPoolExecutor(100) as pool,
            ThreadPoolExecutor(len(self._fleet.processors)) as aside,
        ):
            while bursts or any(postponed.values()):
                burst = dict(bursts.popleft()) if bursts else {}
                for store, faults in postponed.items():
                    faults += burst.pop(store, ())
                self._let_work()
                for store, faults in postponed.items():
                    if self._has_recovered(store) and faults:
                        burst[store] = [faults.popleft()]
                for fault in burst.pop("processors", ()):
                    later.append(aside.submit(self._strike_a_processor, *fault, for_processors))
                _within(2, self._most_are_at_work)
                blows = [blow for part in burst.items() for blow in self._with_victims(*part)]
                for job in [pool.submit(self._strike, *blow) for blow in blows]:
                    job.result()
            for job in later:
                job.result()
        assert _within(_LONGEST_STANDSTILL_S, lambda: all(map(self._has_recovered, postponed)))

    def _let_work(self):
        """Without this, a slow machine would pass by doing nothing."""
        enough = self._workload.requests() + _REQUESTS_BETWEEN_BURSTS
        assert _within(
            _LONGEST_STANDSTILL_S,
            lambda: self._workload.requests() >= enough and self._workload.asked_lately(),
        ), "the fleet has stopped crawling"

    def _has_recovered(self, store):
        group = getattr(self._fleet, store)
        for server in group.servers:
            if server.process.poll() is not None:
                # A full disk can damage Redis's file. The server then copies the primary's data.
                shutil.rmtree(server.folder / "appendonlydir", ignore_errors=True)
                server.start()
        if group.is_settled():
            self._settled_at[store] = time.monotonic()
            return True
        assert time.monotonic() < self._settled_at[store] + _LONGEST_STANDSTILL_S, (
            f"{store} is down"
        )
        return False

    def _strike_a_processor(self, kind, seed, unharmed):
        """Their work comes in short steps, so their faults do not keep to the bursts."""
        victim = unharmed.get()
        # A page with which five processors in a row die at once is rightly given up.
        _within(_WAIT_FOR_A_STEP_S, lambda: self._is_at_work(victim))
        time.sleep(random.Random(seed).uniform(0, 1.5))
        try:
            self._strike(
                kind, seed, victim, _within(_WAIT_FOR_A_STEP_S, lambda: self._is_at_work(victim))
            )
        finally:
            unharmed.put(victim)

    def _with_victims(self, part, faults):
        """Choose busy processes. One that gets several faults gets different kinds, if it can."""
        victims = self._fleet.roles.get(part, [None])
        busy = [victim for victim in victims if self._is_at_work(victim)]
        victims = busy if 4 * len(busy) >= len(faults) else victims
        for number, (kind, seed) in enumerate(sorted(faults, key=lambda fault: fault[0].name)):
            victim = victims[number % len(victims)]
            yield kind, seed, victim, victim in busy

    def _strike(self, kind, seed, victim, at_work):
        self._note(kind, victim, "strikes" if at_work else "strikes, though no work is under way")
        kind.strike(self._fleet, victim, random.Random(seed))
        self._note(kind, victim, "is over")
        self.struck[kind.name] += 1
        self.at_work[kind.name] += at_work

    def _most_are_at_work(self):
        workers, spiders = self._fleet.workers, self._fleet.spiders
        return sum(map(self._is_at_work, workers)) > 1 and any(map(self._is_at_work, spiders))

    def _is_at_work(self, victim):
        if victim not in self._fleet.processors:
            return self._workload.asked_lately(by=victim.label if victim else "")
        with suppress(PyMongoError):
            for claim in self._fleet.database.processing.find({"holder": {"$gt": ""}}, ["holder"]):
                with suppress(ProcessLookupError):
                    if os.getpgid(int(claim["holder"].partition("-")[0])) == victim.pid:
                        return True
        return False

    def _note(self, kind, victim, event):
        when = f"{time.strftime('%X')} {time.monotonic():.2f}"
        self._log.write(f"{when} {kind.name} {victim.label if victim else ''} {event}\n")


def _within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.08)
    return holds
