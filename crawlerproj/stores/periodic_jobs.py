"""What a background duty is, and what it is given to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.redis_frontier import Frontier

COORDINATOR = "coordinator"


@dataclass(frozen=True, slots=True)
class JobContext:
    backends: Backends
    frontier: Frontier
    worker: str
    reconcile_soon: Callable[[str], None]


class PeriodicJob(Protocol):
    """Of the workers that offer a role, one holds it until it leaves or falls silent.

    One that was frozen may finish a step after its role has passed on, so steps are safe to repeat.
    """

    @property
    def role(self) -> str | None:
        """None for a duty that every worker performs."""

    @property
    def every_s(self) -> float: ...

    async def step(self, context: JobContext) -> bool:
        """Do one bounded piece of work; return whether more is waiting."""
