"""A process's life as a worker: one session after another, through any outage, then a drain."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.execution import State
from crawlerproj.core.policy.pace import Pace
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.messages import ExecutionStatus
from crawlerproj.stores.frontier.redis_frontier import Frontier, FrontierLost
from crawlerproj.stores.periodic_jobs import PeriodicJob
from crawlerproj.worker.clock import SharedClock
from crawlerproj.worker.outages import OutageTracker
from crawlerproj.worker.result_sink import ResultSink
from crawlerproj.worker.session import Session
from crawlerproj.worker.task_fetch import Visit

_GRACE_S = 1
_WIND_DOWN_S = 5


class Worker:
    """Serves one execution if it is `attached` to it, or else all that nobody is attached to."""

    def __init__(
        self, backends: Backends, *, attached: str | None, jobs: Sequence[PeriodicJob] = ()
    ) -> None:
        self.backends = backends
        self.attached = attached
        self.jobs = jobs
        self.frontier = backends.open_frontier()
        self.clock = SharedClock()
        self.outages = OutageTracker(backends.revive)
        self.sink = ResultSink(backends, self.outages, self.wake_engine)
        self.session: Session | None = None
        self.status: ExecutionStatus | None = None  # Of the attached execution.
        self.done = False
        self.crash: BaseException | None = None
        self.draining = False
        self._wake_engine: Callable[[], None] = lambda: None
        self._stopping = False
        self._unretired: list[str] = []
        self._tasks: list[asyncio.Task[None]] = []

    def start(self, wake_engine: Callable[[], None]) -> None:
        self._wake_engine = wake_engine
        self._stopping = self.done
        self._tasks = [asyncio.create_task(self.sink.run()), asyncio.create_task(self._serve())]
        for task in self._tasks:
            task.add_done_callback(self._end_on_a_crash)

    def wake_engine(self) -> None:
        self._wake_engine()

    def finish(self) -> None:
        self.done = True
        self.wake_engine()

    def drain(self) -> None:
        """Start no more requests, so that Scrapy falls idle and closes."""
        self.draining = True
        self.wake_engine()

    def next_visit(self) -> Visit | None:
        if self.session is None or self.done or self.draining:
            return None
        return self.session.dispatcher.next_visit()

    async def stop(self) -> None:
        """Flush, acknowledge, and give everything back. Call it when no request is open."""
        self.draining = True
        self.sink.close()
        await asyncio.wait(self._tasks[:1])
        self._stopping = True
        if self.session:
            self.session.exchange.stop()
        await asyncio.wait(self._tasks)
        await self._leave(self.frontier)
        await self.frontier.close()

    def abandon(self) -> None:
        """From another thread, just before the process ends undrained: spare others the wait."""
        if self.session:
            self._unretired.append(self.session.id)
            self.backends.with_frontier(self._leave)

    async def _leave(self, frontier: Frontier) -> None:
        # In this order, the later of two processes that leave together sees that it is the last.
        with contextlib.suppress(FrontierLost):
            await self._retire_old_sessions(frontier)
        with contextlib.suppress(Unavailable):
            await self._pause_if_last(frontier)

    async def _serve(self) -> None:
        pauses: dict[str, Pace] = {}
        while not self._stopping:
            self.session = session = Session(self)
            session.leases.inherited = pauses
            try:
                # Joining first leaves no moment at which the execution is not attached.
                await session.join()
                await self._retire_old_sessions(self.frontier)
                self.outages.clear("redis")
                await session.run()
            except FrontierLost as error:
                sites = session.dispatcher.sites.values()
                now = self.clock.now()
                pauses |= {s.name: s.pace for s in sites if s.pace.next_start(s.interval_s) > now}
                await self._wind_down(session, error)
            finally:
                self._unretired.append(session.id)

    async def _wind_down(self, session: Session, error: FrontierLost) -> None:
        """Let open requests end and be recorded, so the next session need not repeat them."""
        if self._stopping:
            return
        for visit in session.dispatcher.visits:  # Their sites are soon somebody else's.
            visit.abort_in(_GRACE_S)
        await self.outages.wait_and_retry("redis", error)
        dispatcher, deadline = session.dispatcher, time.monotonic() + _WIND_DOWN_S
        while time.monotonic() < deadline and not self._stopping:
            unflushed = [run for run in dispatcher.runs.values() if run.unflushed]
            if not (dispatcher.open or unflushed):
                return
            for run in unflushed:
                self.sink.hurry(run.execution.id)
            await asyncio.sleep(0.1)

    async def _retire_old_sessions(self, frontier: Frontier) -> None:
        while self._unretired:
            await frontier.retire(self._unretired[-1], leaving=True)
            self._unretired.pop()

    async def _pause_if_last(self, frontier: Frontier) -> None:
        """An interrupted execution waits for the same command, unless another process is on it."""
        if self.attached is None or (self.done and not self.crash):
            return
        with contextlib.suppress(FrontierLost):
            if (await frontier.status(self.attached)).attached_and_heard:
                return
        executions, unfinished = self.backends.records.executions, [State.QUEUED, State.RUNNING]
        await asyncio.to_thread(executions.move, self.attached, State.PAUSED, only_from=unfinished)
        await frontier.set_paused(self.attached, paused=True)

    def _end_on_a_crash(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self.crash = self.crash or task.exception()
            self.finish()
