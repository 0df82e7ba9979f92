"""Decides how many machines the fleet needs. It scales out quickly and scales in slowly."""

import math
from dataclasses import dataclass, replace

# If at least this share of the slots is in use, sites are assumed to be waiting for a slot.
FULL_SHARE = 0.9
MOST_GROWTH = 4  # The group grows to at most this many times its live machines.
MOST_SHRINKAGE = 0.25
LEARNING_RATE = 0.2
# Two load samples that lie further apart than this do not count as continuous observation.
LONGEST_GAP_S = 150


@dataclass(frozen=True)
class Load:
    runnable_sites: int  # Sites that are leased or have a task due now.
    busy_slots: int  # Requests open now.
    slots: int  # Capacity of all live worker processes.
    workers: int  # Live processes.
    machines: int  # Distinct hosts that the live processes run on.

    @property
    def has_capacity(self) -> bool:
        return min(self.slots, self.workers, self.machines) > 0

    @property
    def is_full(self) -> bool:
        return self.busy_slots >= FULL_SHARE * self.slots


@dataclass(frozen=True, slots=True)
class Rules:
    smallest: int
    largest: int
    busy_share: float
    calm_s: float


@dataclass(frozen=True, slots=True)
class OversizedPeriod:
    """A period throughout which a group of `size` machines was larger than needed."""

    size: int
    since: float
    until: float
    most_needed: int


@dataclass(frozen=True, slots=True)
class ScalingState:
    """The state that one sizing decision passes to the next. Losing it only delays a scale-in."""

    # The initial guess assumes the default 5 requests a second, each answered in 0.2 s.
    slots_per_site: float = 1.0
    # Redis stores this field by its name, so the name must not change.
    calm: OversizedPeriod | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    needed: int  # The machines that the load calls for, before any limit is applied.
    size: int
    memory: ScalingState


def fleet_size(
    load: Load, size: int, memory: ScalingState, *, now: float, rules: Rules
) -> Decision:
    """Decide the next size of a group that has `size` machines, booting ones included."""
    slots_per_site = _slots_per_site(load, memory.slots_per_site)
    if load.has_capacity:
        needed = _machines_needed(load, slots_per_site, rules.busy_share)
    else:
        # Workers are booting or broken. One machine can be measured; more would be a guess.
        needed = max(size, 1) if load.runnable_sites else 0

    period = None
    if needed >= size:
        # Growth is bounded by the live machines, so that a short burst or a failing boot cannot
        # make the group grow without end.
        size = max(size, min(needed, MOST_GROWTH * max(load.machines, 1)))
    else:
        period = _extended_period(memory.calm, size, needed, now)
        if now - period.since >= rules.calm_s:
            size, period = max(period.most_needed, size - math.ceil(size * MOST_SHRINKAGE)), None
    size = max(rules.smallest, min(size, rules.largest))
    return Decision(needed, size, ScalingState(slots_per_site, period))


def _slots_per_site(load: Load, known: float) -> float:
    """Update the estimate of slots per site, but only while the fleet has free slots.

    A full fleet does not show how many slots the sites could use.
    """
    if not (load.has_capacity and load.runnable_sites and load.busy_slots) or load.is_full:
        return known
    return known + LEARNING_RATE * (load.busy_slots / load.runnable_sites - known)


def _machines_needed(load: Load, slots_per_site: float, busy_share: float) -> int:
    slots: float = load.busy_slots
    if load.is_full:
        slots = max(slots, load.runnable_sites * slots_per_site)
    for_slots = math.ceil(slots * load.machines / (load.slots * busy_share))
    # One process serves a site, so processes beyond one for each site would idle.
    for_sites = math.ceil(load.runnable_sites * load.machines / load.workers)
    return min(max(for_slots, 1), for_sites)


def _extended_period(
    period: OversizedPeriod | None, size: int, needed: int, now: float
) -> OversizedPeriod:
    """Extend the period in which the group was too large.

    Start a new period if there was a gap in the samples, the clock went back or somebody resized
    the group.
    """
    if period is None or period.size != size or not 0 <= now - period.until <= LONGEST_GAP_S:
        return OversizedPeriod(size, now, now, needed)
    return replace(period, until=now, most_needed=max(period.most_needed, needed))
