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
    allocation = _Allocation(capacity, demands)
    allocation.fill_floors(shares.floor_slots, math.ceil(capacity * shares.floor))
    allocation.serve_oldest(math.ceil(capacity * shares.oldest))
    allocation.serve_first_runs(math.ceil(capacity * shares.first_run))
    allocation.share_the_rest()
    return allocation.grants


@dataclass(slots=True)
class _Brand:
    held: int = 0
    served_at: float = -math.inf


@dataclass(slots=True)
class _Execution:
    demand: Demand
    brand: _Brand
    held: int
    runnable: int
    served_at: float


_Rank = Callable[[_Brand | _Execution], tuple[float, ...]]


def _longest_waiting(holder: _Brand | _Execution) -> tuple[float, ...]:
    return (holder.served_at,)


def _holding_fewest(holder: _Brand | _Execution) -> tuple[float, ...]:
    return (holder.held, holder.served_at)


class _Allocation:
    """The state of the slots while one allocation is being made."""

    def __init__(self, capacity: int, demands: Sequence[Demand]) -> None:
        brands: defaultdict[str, _Brand] = defaultdict(_Brand)
        self.executions = [
            _Execution(d, brands[d.brand], d.held, d.runnable, d.served_at) for d in demands
        ]
        for execution in self.executions:
            execution.brand.held += execution.held
            execution.brand.served_at = max(execution.brand.served_at, execution.served_at)
        self.capacity = capacity
        self.free = capacity - sum(demand.held for demand in demands)
        self.clock = max((demand.served_at for demand in demands), default=0.0)
        self.grants: list[str] = []

    def fill_floors(self, floor: int, slots_if_crowded: int) -> None:
        all_fit = sum(min(floor, e.held + e.runnable) for e in self.executions) <= self.capacity
        held = sum(min(floor, execution.held) for execution in self.executions)
        slots = self.free if all_fit else slots_if_crowded - held
        self._hand_out(slots, lambda execution: execution.held < floor, _longest_waiting)

    def serve_oldest(self, slots: int) -> None:
        for execution in sorted(self.executions, key=lambda execution: execution.demand.created_at):
            slots -= execution.held
            while slots > 0 and self.free > 0 and execution.runnable:
                self._grant(execution)
                slots -= 1

    def serve_first_runs(self, slots: int) -> None:
        held = sum(execution.held for execution in self.executions if execution.demand.first_run)
        self._hand_out(slots - held, lambda execution: execution.demand.first_run, _longest_waiting)

    def share_the_rest(self) -> None:
        self._hand_out(self.free, lambda _: True, _holding_fewest)

    def _hand_out(self, slots: int, qualifies: Callable[[_Execution], bool], rank: _Rank) -> None:
        """Give each slot to the lowest-ranked execution of the lowest-ranked brand."""
        slots = min(slots, self.free)
        if slots <= 0:
            return
        queues: defaultdict[str, list[tuple[tuple[float, ...], int]]] = defaultdict(list)
        for index, execution in enumerate(self.executions):
            if execution.runnable and qualifies(execution):
                heapq.heappush(queues[execution.demand.brand], (rank(execution), index))
        brands = sorted(
            (rank(self.executions[queue[0][1]].brand), name) for name, queue in queues.items()
        )
        while slots and brands:
            _, name = heapq.heappop(brands)
            _, index = heapq.heappop(queues[name])
            execution = self.executions[index]
            self._grant(execution)
            slots -= 1
            if execution.runnable and qualifies(execution):
                heapq.heappush(queues[name], (rank(execution), index))
            if queues[name]:
                heapq.heappush(brands, (rank(execution.brand), name))

    def _grant(self, execution: _Execution) -> None:
        self.clock += 1
        self.free -= 1
        execution.runnable -= 1
        execution.held += 1
        execution.brand.held += 1
        execution.served_at = execution.brand.served_at = self.clock
        self.grants.append(execution.demand.execution)
