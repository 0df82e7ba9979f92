"""Where a worker is in its life. Its sessions, the scheduler and the command line all read this."""

from collections.abc import Callable
from dataclasses import dataclass, field

from crawlerproj.stores.frontier.messages import ExecutionStatus
from crawlerproj.worker.background import Broadcast
from crawlerproj.worker.outbox import Outbox
from crawlerproj.worker.page_work import PageWork


@dataclass(slots=True)
class WorkerState:
    attached: str | None  # This is the one execution to serve. None means all unattached ones.
    work: PageWork
    outbox: Outbox | None = None  # Only an execution of a user's spider has one.
    polled: Broadcast = field(default_factory=Broadcast)  # It is sent after each poll of Redis.
    attached_status: ExecutionStatus | None = None
    robots_agents: frozenset[str] = frozenset()  # The product tokens of the user's User-Agent.
    done: bool = False
    draining: bool = False
    on_change: Callable[[], None] = lambda: None

    @property
    def spider_decides_the_end(self) -> bool:
        """Tell whether an empty frontier is no end, since the spider may yet make requests."""
        return self.outbox is not None and not self.outbox.execution.crawler.has_strategy

    def wake_engine(self) -> None:
        self.on_change()

    def finish(self) -> None:
        self.done = True
        self.wake_engine()

    def drain(self) -> None:
        """Start no more requests, so that Scrapy falls idle and closes."""
        self.draining = True
        self.wake_engine()
