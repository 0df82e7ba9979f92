"""Runs one Redis session after another, through any outage, until the process drains."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.pace import Pace
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.messages import Build
from crawlerproj.stores.frontier.redis_frontier import Frontier, FrontierLost
from crawlerproj.stores.periodic_jobs import PeriodicJob
from crawlerproj.worker.clock import SharedClock
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.leaving import FINISHED, INTERRUPTIONS, end_if_last, end_now, pause_if_last
from crawlerproj.worker.outages import OutageTracker
from crawlerproj.worker.outbox import Outbox
from crawlerproj.worker.page_work import PageWork
from crawlerproj.worker.result_sink import ResultSink
from crawlerproj.worker.session import Session
from crawlerproj.worker.worker_state import WorkerState

_GRACE_S = 1
_WIND_DOWN_S = 5


class Worker:
    """Serves the execution that it is `attached` to, or else all that nobody is attached to."""

    def __init__(
        self, backends: Backends, *, attached: Execution | None, jobs: Sequence[PeriodicJob] = ()
    ) -> None:
        self.backends = backends
        outbox = (
            Outbox(backends.records, attached) if attached and attached.crawler.spider else None
        )
        self.state = WorkerState(
            attached.id if attached else None, PageWork(shared=not attached), outbox
        )
        self.clock = SharedClock()
        self.outages = OutageTracker(backends.revive)
        self.sink = ResultSink(backends, self.outages, self.state.wake_engine, outbox)
        self.session: Session | None = None
        self.crash: BaseException | None = None
        self._jobs = jobs
        self.frontier = backends.open_frontier()
        self._stopping = False
        self._unretired: list[str] = []
        self._tasks: list[asyncio.Task[None]] = []

    def start(self, wake_engine: Callable[[], None]) -> None:
        self.state.on_change = wake_engine
        self._stopping = self.state.done
        self._tasks = [asyncio.create_task(self.sink.run()), asyncio.create_task(self._serve())]
        for task in self._tasks:
            task.add_done_callback(self.end_on_a_crash)

    def open_dispatcher(self) -> Dispatcher | None:
        """Return the current session's dispatcher, unless no request may start now."""
        if self.session is None or self.state.done or self.state.draining or self.sink.full:
            return None
        return self.session.dispatcher

    def enqueue(self, build: Build, tasks: list[Task]) -> None:
        """Send the tasks to Redis with the next batch, ahead of any later acknowledgement."""
        # After a lost session the page that found them is not acknowledged, so they come again.
        if self.session and (state := self.session.dispatcher.executions.get(build)):
            state.links += tasks

    def sync_soon(self) -> None:
        """Have the outbox sent to the stores without waiting for the next poll."""
        if self.session:
            self.session.dispatcher.needs_redis.set()

    async def stop(self, reason: str) -> None:
        """Flush, acknowledge, and give everything back. Call it when no request is open.

        `reason` is Scrapy's reason for closing the spider.
        """
        self.state.draining = True
        self.state.work.close()
        self.sink.close()
        await asyncio.wait(self._tasks[:1])
        self._stopping = True
        if self.session:
            self.session.frontier_sync.stop()
        await asyncio.wait(self._tasks)
        if self.state.outbox:
            with contextlib.suppress(Unavailable):
                await self.state.outbox.save()
        await self._leave(self.frontier, reason)
        await self.frontier.close()

    def abandon(self) -> None:
        """Give the leases back before a forced exit. Call this from another thread."""
        if self.session:
            self._unretired.append(self.session.id)
            self.backends.with_frontier(self._leave)

    async def _leave(self, frontier: Frontier, reason: str = "shutdown") -> None:
        # In this order, the later of two processes that leave together sees that it is the last.
        with contextlib.suppress(FrontierLost):
            await self._retire_old_sessions(frontier)
        state, records = self.state, self.backends.records
        if state.attached is None or (state.done and not self.crash):
            return
        with contextlib.suppress(Unavailable):
            if self.crash or reason in INTERRUPTIONS:
                await pause_if_last(frontier, records, state.attached)
                return
            if reason == FINISHED:
                await end_if_last(frontier, records, state.attached)
            else:
                await end_now(frontier, records, state.attached, reason)
            state.done = True

    async def _serve(self) -> None:
        pauses: dict[str, Pace] = {}
        while not self._stopping:
            self.session = session = Session(
                self.state,
                self.backends,
                self.frontier,
                self.clock,
                self.sink,
                self.outages,
                self._jobs,
            )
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
        session.dispatcher.abort_all_in(_GRACE_S)  # The sites will soon be another worker's.
        await self.outages.wait_and_retry("redis", error)
        dispatcher, deadline = session.dispatcher, time.monotonic() + _WIND_DOWN_S
        while time.monotonic() < deadline and not self._stopping:
            unflushed = [state for state in dispatcher.executions.values() if state.unflushed]
            if not (dispatcher.open or unflushed):
                return
            for state in unflushed:
                self.sink.flush_soon(state.execution.id)
            await asyncio.sleep(0.1)

    async def _retire_old_sessions(self, frontier: Frontier) -> None:
        while self._unretired:
            await frontier.retire(self._unretired[-1], leaving=True)
            self._unretired.pop()

    def end_on_a_crash(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self.crash = self.crash or task.exception()
            self.state.finish()
