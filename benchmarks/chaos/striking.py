"""Deals the faults to the parts of the fleet, which suffer them side by side."""

import random
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pymongo.errors import PyMongoError

_WAIT_FOR_WORK_S = 15
_LOOK_EVERY_S = 0.03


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
                pool.submit(self._torment, victim, queue)
                for part, queue in queues.items()
                for victim in self._victims(part)
            ]
            try:
                for job in jobs:
                    job.result()
            finally:
                for queue in queues.values():
                    queue.clear()

    def _victims(self, part):
        return getattr(self._fleet, part) if part.endswith("rs") else [None]

    def _torment(self, victim, queue):
        idle_since = time.monotonic()
        while True:
            time.sleep(_LOOK_EVERY_S)
            try:
                due_at, kind, seed = queue[0]
                if (now := time.monotonic()) < due_at:
                    idle_since = now
                    time.sleep(min(due_at - now, 0.5))
                    continue
                at_work = self._is_at_work(victim, kind.part)
                if not at_work and now < idle_since + _WAIT_FOR_WORK_S * (4 if victim else 1):
                    continue
                _, kind, seed = queue.popleft()
            except IndexError:
                return
            self._note(kind, victim, "strikes" if at_work else "strikes at rest")
            kind.strike(self._fleet, victim, random.Random(seed))
            self._note(kind, victim, "is over")
            self.struck[kind.name] += 1
            self.at_work[kind.name] += at_work
            self._let_recover(kind.part)
            idle_since = time.monotonic()

    def _is_at_work(self, victim, part):
        if victim is None:
            return self._workload.asked_lately()
        if part != "processors":
            return self._workload.asked_lately(by=victim.label)
        with suppress(PyMongoError):
            held = {"holder": {"$regex": f"^{victim.pid}-"}}
            return bool(self._fleet.database.processing.find_one(held, []))
        return False

    def _let_recover(self, part):
        if part in ("redis", "mongo"):
            group, deadline = getattr(self._fleet, part), time.monotonic() + 120
            while not group.is_settled():
                assert time.monotonic() < deadline, f"{part} has not recovered"
                for server in group.servers:
                    if server.process.poll() is not None:
                        server.start()
                time.sleep(0.4)

    def _note(self, kind, victim, event):
        label = victim.label if victim else ""
        print(
            time.strftime("%X"),
            f"{time.monotonic():.2f}",
            kind.name,
            label,
            event,
            file=self._log,
            flush=True,
        )
