"""Deals the faults to the parts of the fleet, which suffer them side by side."""

import random
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

from pymongo.errors import PyMongoError

_WAIT_FOR_WORK_S, _LEAST_WAIT_S = 60, 3
_LOOK_EVERY_S = 0.04
_RESTART_A_STUCK_SERVER_S = 40


def deal(kinds, count, seed):
    """Return the faults in a seeded order, each with a seed of its own. No kind is left out."""
    chance = random.Random(seed)
    places = [(n / kind.share, kind) for kind in kinds for n in range(count)]
    dealt = [kind for _, kind in sorted(places, key=lambda place: place[0])[:count]]
    chance.shuffle(dealt)
    return [(kind, chance.getrandbits(32)) for kind in dealt]


class Striker:
    """Each fault waits for its time, and then for a moment at which its victim is at work."""

    def __init__(self, fleet, workload, log):
        self._fleet, self._workload, self._log = fleet, workload, log
        self.struck, self.at_work = Counter(), Counter()

    def strike(self, faults, *, every_s):
        queues, started = {}, time.monotonic()
        for number, (kind, seed) in enumerate(faults):
            queues.setdefault(kind.part, deque()).append((started + number * every_s, kind, seed))
        with ThreadPoolExecutor(32) as pool:
            jobs = [
                pool.submit(self._strike_in_turn, victim, part, queue)
                for part, queue in queues.items()
                for victim in self._fleet.roles.get(part, [None])
            ]
            try:
                for job in as_completed(jobs):
                    job.result()
            finally:
                for queue in queues.values():
                    queue.clear()

    def _strike_in_turn(self, victim, part, queue):
        while True:
            try:
                time.sleep(max(queue[0][0] - time.monotonic(), 0))
                at_work = self._wait_for_work(victim, part, queue)
                if queue[0][0] > time.monotonic():  # Another victim has taken it.
                    continue
                _, kind, seed = queue.popleft()
            except IndexError:
                return
            self._note(kind, victim, "strikes" if at_work else "strikes during a recovery or rest")
            kind.strike(self._fleet, victim, random.Random(seed))
            self._note(kind, victim, "is over")
            self.struck[kind.name] += 1
            self.at_work[kind.name] += at_work
            if part in ("redis", "mongo"):
                _let_recover(getattr(self._fleet, part))
            # A page with which a process dies at once, five times in a row, is rightly given up.
            if self._wait_for_work(victim, part, queue):
                time.sleep(random.Random(seed).uniform(0.4, 1.5))

    def _wait_for_work(self, victim, part, queue):
        """A run that is behind its time waits less, so that faults then strike recoveries too."""
        since = time.monotonic()
        while not (at_work := self._is_at_work(victim, part)) and queue:
            with suppress(IndexError):
                if time.monotonic() > max(queue[0][0] + _WAIT_FOR_WORK_S, since + _LEAST_WAIT_S):
                    break
            time.sleep(_LOOK_EVERY_S)
        return at_work

    def _is_at_work(self, victim, part):
        if part != "processors":
            return self._workload.asked_lately(by=victim.label if victim else "")
        with suppress(PyMongoError):
            held = {"holder": {"$regex": f"^{victim.pid}-"}}
            return bool(self._fleet.database.processing.find_one(held, []))
        return False

    def _note(self, kind, victim, event):
        when = f"{time.strftime('%X')} {time.monotonic():.2f}"
        print(when, kind.name, victim.label if victim else "", event, file=self._log, flush=True)


def _let_recover(group):
    for attempt in range(1, 6):
        deadline = time.monotonic() + attempt * _RESTART_A_STUCK_SERVER_S
        while time.monotonic() < deadline:
            if group.is_settled():
                return
            for server in group.servers:
                if server.process.poll() is not None:
                    server.start()
            time.sleep(0.4)
        for server in set(group.servers) - {group.primary()}:
            server.kill()
    raise AssertionError("the servers have not recovered")
