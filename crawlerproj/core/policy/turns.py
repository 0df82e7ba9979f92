"""Decides whose background work starts next, and what may run beside the work in progress."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Protocol

from crawlerproj.core.policy.fair_shares import FairShares

# Without these margins, everybody who has used nothing would overtake everybody else.
_BRAND_MARGIN_S, _CRAWLER_MARGIN_S = 0.1, 1.0
_MOST_CPU_TURNS_OF_A_BRAND = 2
_MOST_WAITING = 200
# Heavy brands that wait long for their turns would pass for newcomers, without a longer memory.
_HEAVY_FROM_S, _HEAVY_HALF_LIFE_S = 10, 600


class Turn(NamedTuple):
    brand: str
    crawler: str
    kind: str


class RecentUse(NamedTuple):
    """The seconds that a turn's brand and its crawler have lately used."""

    brand_s: float
    crawler_s: float
    brand: str
    is_heavy: bool


class Limits(Protocol):
    def allow(self, new: RecentUse, running: Sequence[RecentUse]) -> bool: ...


@dataclass(frozen=True, slots=True)
class CpuLimits:
    """For work that computes. A turn may last long, since one page cannot be interrupted.

    So a turn starts beside the running ones if it has used less than half of what each of them
    has. Only the first `brands` brands need no such reason. A heavy brand leaves a third of `most`
    free for the others.
    """

    brands: int
    most: int

    def allow(self, new: RecentUse, running: Sequence[RecentUse]) -> bool:
        own = [use for use in running if use.brand == new.brand]
        others = {use.brand: use.brand_s for use in running if use.brand != new.brand}
        most = self.most * 2 // 3 if new.is_heavy else self.most
        if len(running) >= max(most, 1) or len(own) >= _MOST_CPU_TURNS_OF_A_BRAND:
            return False
        if any(use.crawler_s < 2 * (new.crawler_s + _CRAWLER_MARGIN_S) for use in own):
            return False
        overtakes = all(used > 2 * (new.brand_s + _BRAND_MARGIN_S) for used in others.values())
        return overtakes or len(others) < self.brands


@dataclass(frozen=True, slots=True)
class SendLimits:
    """For work that waits for a server. Beyond `shared` turns, a brand gets only its first."""

    per_brand: int
    shared: int
    most: int

    def allow(self, new: RecentUse, running: Sequence[RecentUse]) -> bool:
        own = sum(use.brand == new.brand for use in running)
        return own < self.per_brand and len(running) < (self.shared if own else self.most)


class TurnQueue:
    """Turns start by least recent use, and are charged for their time while they run."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._shares = FairShares()
        self._lasting = FairShares(_HEAVY_HALF_LIFE_S)
        self._charged_at = 0.0
        self.waiting: list[Turn] = []
        self.running: set[Turn] = set()

    def offer(self, turns: Iterable[Turn], *, now: float) -> None:
        """Replace the waiting turns. Among equals, the earlier one goes first.

        Only the most deserving are kept, each brand's first before any brand's second, so that
        `start` is quick whatever the backlog.
        """
        uses = {turn: self._use_of(turn, now) for turn in turns if turn not in self.running}
        counts: defaultdict[str, Iterator[int]] = defaultdict(count)
        places = {t: next(counts[t.brand]) for t in sorted(uses, key=lambda t: uses[t][:2])}
        self.waiting = sorted(places, key=places.__getitem__)[:_MOST_WAITING]

    def start(self, *, now: float) -> Turn | None:
        """Return the turn that is to start now, if there is one."""
        self._charge_the_running(now)
        running = [self._use_of(turn, now) for turn in self.running]
        uses = {turn: self._use_of(turn, now) for turn in self.waiting}
        allowed = (turn for turn in uses if self._limits.allow(uses[turn], running))
        if turn := min(allowed, key=lambda turn: uses[turn][:2], default=None):
            self.waiting.remove(turn)
            self.running.add(turn)
        return turn

    def end(self, turn: Turn, *, now: float, extra_s: float = 0) -> None:
        self._charge_the_running(now)
        self._charge(turn, extra_s, now)
        self.running.remove(turn)

    def _charge_the_running(self, now: float) -> None:
        for turn in self.running:
            self._charge(turn, now - self._charged_at, now)
        self._charged_at = now

    def _charge(self, turn: Turn, seconds: float, now: float) -> None:
        for shares in (self._shares, self._lasting):
            shares.charge(turn.brand, turn.crawler, seconds, now=now)

    def _use_of(self, turn: Turn, now: float) -> RecentUse:
        is_heavy = self._lasting.rank(turn.brand, turn.crawler, now=now)[0] > _HEAVY_FROM_S
        return RecentUse(
            *self._shares.rank(turn.brand, turn.crawler, now=now), turn.brand, is_heavy
        )
