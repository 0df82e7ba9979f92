"""Where a worker is in its life. Its sessions, the scheduler and the command line all read this."""

from collections.abc import Callable
from dataclasses import dataclass

from crawlerproj.stores.frontier.messages import ExecutionStatus


@dataclass(slots=True)
class WorkerState:
    attached: str | None  # This is the one execution to serve. None means all unattached ones.
    attached_status: ExecutionStatus | None = None
    done: bool = False
    draining: bool = False
    on_change: Callable[[], None] = lambda: None

    def wake_engine(self) -> None:
        self.on_change()

    def finish(self) -> None:
        self.done = True
        self.wake_engine()

    def drain(self) -> None:
        """Start no more requests, so that Scrapy falls idle and closes."""
        self.draining = True
        self.wake_engine()
