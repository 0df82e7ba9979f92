"""Fair quotas: who gets a worker's free slots. A slot is one open request."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Shares:
    floor_slots: int = 2
    floor: float = 0.5
    oldest: float = 0.25
    first_run: float = 0.25


@dataclass(frozen=True, slots=True)
class Demand:
    execution: str
    brand: str
    created_at: float
    first_run: bool
    held: int  # Requests open now.
    runnable: int  # Requests that could start now.
    served_at: float


def allocate(capacity: int, demands: Sequence[Demand], shares: Shares) -> list[str]:
    """Hand out the free slots: one execution id per slot, most deserving first.

    A slot counts toward every quota that it qualifies for, and what a quota cannot use passes
    on, so no slot stays free while something is runnable.
    """
    if len(demands) == 1:
        (only,) = demands
        return [only.execution] * max(0, min(only.runnable, capacity - only.held))
    table = _Table(capacity, demands)
    table.fill_floors(shares.floor_slots, math.ceil(capacity * shares.floor))
    table.serve_oldest(math.ceil(capacity * shares.oldest))
    table.serve_first_runs(math.ceil(capacity * shares.first_run))
    table.share_the_rest()
    return table.grants


@dataclass(slots=True)
class _Brand:
    held: int = 0
    served_at: float = -math.inf


@dataclass(slots=True)
class _Seat:
    demand: Demand
    brand: _Brand
    held: int
    runnable: int
    served_at: float


_Rank = Callable[[_Brand | _Seat], tuple[float, ...]]


def _longest_waiting(party: _Brand | _Seat) -> tuple[float, ...]:
    return (party.served_at,)


def _holding_fewest(party: _Brand | _Seat) -> tuple[float, ...]:
    return (party.held, party.served_at)


class _Table:
    """The state of the slots while one allocation is being made."""

    def __init__(self, capacity: int, demands: Sequence[Demand]) -> None:
        brands: defaultdict[str, _Brand] = defaultdict(_Brand)
        self.seats = [_Seat(d, brands[d.brand], d.held, d.runnable, d.served_at) for d in demands]
        for seat in self.seats:
            seat.brand.held += seat.held
            seat.brand.served_at = max(seat.brand.served_at, seat.served_at)
        self.capacity = capacity
        self.free = capacity - sum(demand.held for demand in demands)
        self.clock = max((demand.served_at for demand in demands), default=0.0)
        self.grants: list[str] = []

    def fill_floors(self, floor: int, slots_if_crowded: int) -> None:
        all_fit = sum(min(floor, s.held + s.runnable) for s in self.seats) <= self.capacity
        held = sum(min(floor, seat.held) for seat in self.seats)
        slots = self.free if all_fit else slots_if_crowded - held
        self._deal(slots, lambda seat: seat.held < floor, _longest_waiting)

    def serve_oldest(self, slots: int) -> None:
        for seat in sorted(self.seats, key=lambda seat: seat.demand.created_at):
            slots -= seat.held
            while slots > 0 and self.free > 0 and seat.runnable:
                self._grant(seat)
                slots -= 1

    def serve_first_runs(self, slots: int) -> None:
        held = sum(seat.held for seat in self.seats if seat.demand.first_run)
        self._deal(slots - held, lambda seat: seat.demand.first_run, _longest_waiting)

    def share_the_rest(self) -> None:
        self._deal(self.free, lambda _: True, _holding_fewest)

    def _deal(self, slots: int, qualifies: Callable[[_Seat], bool], rank: _Rank) -> None:
        """Give each slot to the lowest-ranked execution of the lowest-ranked brand."""
        slots = min(slots, self.free)
        if slots <= 0:
            return
        queues: defaultdict[str, list[tuple[tuple[float, ...], int]]] = defaultdict(list)
        for index, seat in enumerate(self.seats):
            if seat.runnable and qualifies(seat):
                heapq.heappush(queues[seat.demand.brand], (rank(seat), index))
        brands = sorted(
            (rank(self.seats[queue[0][1]].brand), name) for name, queue in queues.items()
        )
        while slots and brands:
            _, name = heapq.heappop(brands)
            _, index = heapq.heappop(queues[name])
            seat = self.seats[index]
            self._grant(seat)
            slots -= 1
            if seat.runnable and qualifies(seat):
                heapq.heappush(queues[name], (rank(seat), index))
            if queues[name]:
                heapq.heappush(brands, (rank(seat.brand), name))

    def _grant(self, seat: _Seat) -> None:
        self.clock += 1
        self.free -= 1
        seat.runnable -= 1
        seat.held += 1
        seat.brand.held += 1
        seat.served_at = seat.brand.served_at = self.clock
        self.grants.append(seat.demand.execution)
