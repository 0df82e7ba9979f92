"""The interface of a periodic job, and the context that each of its steps is given."""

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
    reconcile_soon: Callable[[str, str], None]  # It takes an execution and its brand, if known.


class PeriodicJob(Protocol):
    """A job runs in the one worker that holds its role, until that leaves or falls silent.

    A frozen worker may finish a step after its role has passed on, so steps must be safe to repeat.
    """

    @property
    def role(self) -> str | None:
        """Return the role that the job needs, or None if every worker runs it."""

    @property
    def every_s(self) -> float: ...

    async def step(self, context: JobContext) -> bool:
        """Do one bounded piece of work; return whether more is waiting."""
