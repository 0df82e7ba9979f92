"""One registration of a worker in Redis. Its leases, tasks and roles end with it."""

import asyncio
import os
import secrets
import socket
import time
from collections.abc import Sequence
from itertools import islice

from crawlerproj.control.coordinator.reconciling import reconcile
from crawlerproj.core.model.errors import Store
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.messages import (
    ExecutionStatus,
    HeartbeatReply,
    Phase,
    WaitingSite,
    WorkerReport,
)
from crawlerproj.stores.frontier.redis_frontier import Frontier, FrontierLost
from crawlerproj.stores.periodic_jobs import JobContext, PeriodicJob
from crawlerproj.worker.background import first_of, run_periodic_job
from crawlerproj.worker.clock import SharedClock
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.frontier_sync import FrontierSync
from crawlerproj.worker.leases import Leases
from crawlerproj.worker.outages import OutageTracker
from crawlerproj.worker.reconciler import Reconciler
from crawlerproj.worker.result_sink import ResultSink
from crawlerproj.worker.worker_state import WorkerState

_BEAT_EVERY_S = 1
_RECHECK_ATTACHED_S = 3
_SITES_REPORTED = 10


class Session:
    def __init__(
        self,
        worker: WorkerState,
        backends: Backends,
        frontier: Frontier,
        clock: SharedClock,
        sink: ResultSink,
        outages: OutageTracker,
        jobs: Sequence[PeriodicJob],
    ) -> None:
        self.id = f"{os.getpid()}-{secrets.token_hex(4)}"
        self._worker = worker
        self._backends = backends
        self._frontier = frontier
        self._clock = clock
        self._outages = outages
        self._jobs = jobs
        self._lease_s = backends.settings.lease_seconds
        self._valid_until = 0.0
        self._roles: list[str] = []
        self._reconciler = Reconciler(self._reconcile, outages)
        self.dispatcher = Dispatcher(
            backends.settings,
            clock,
            holds_leases=self._is_valid,
            wake_engine=worker.wake_engine,
            work=worker.work,
        )
        shared = (self.id, frontier, backends.records, self.dispatcher, sink)
        self.leases = Leases(*shared, state=worker, on_status=self._notice)
        self.frontier_sync = FrontierSync(*shared, self.leases, outages, worker)

    async def join(self) -> None:
        await self._beat(joining=True)

    async def run(self) -> None:
        """Work until the frontier sync is stopped. Raise FrontierLost if the leases are gone."""
        worker = self._worker
        context = JobContext(self._backends, self._frontier, self.id, self._reconciler.soon)
        try:
            await first_of(
                self.frontier_sync.run(),
                self._keep_beating(),
                self._reconciler.run(),
                *([self._keep_rechecking(worker.attached)] if worker.attached else []),
                *(run_periodic_job(job, context, self._holds, self._outages) for job in self._jobs),
            )
        finally:
            self._valid_until = 0

    def _is_valid(self) -> bool:
        return time.monotonic() < self._valid_until

    def _holds(self, role: str | None) -> bool:
        return role in (None, *self._roles) and self._is_valid() and not self._worker.draining

    async def _beat(self, *, joining: bool = False) -> HeartbeatReply:
        worker, asked_at = self._worker, time.monotonic()
        beat = await self._frontier.heartbeat(
            self.id,
            self._lease_s,
            joining=joining,
            attached=worker.attached,
            roles=[] if worker.draining else sorted({job.role for job in self._jobs if job.role}),
            report=self._report(),
            # A coordinator that cannot size the group or reach CloudWatch still crawls.
            ready=not worker.draining and self._outages.stores <= {Store.AUTOSCALING},
        )
        if not beat.alive:
            raise FrontierLost(
                "this worker's leases are gone: it was blocked for longer than LEASE_SECONDS, "
                "or Redis (REDIS_URL) has failed over or lost its data",
                Store.REDIS,
            )
        self._clock.align(beat.now, asked_at=asked_at, answered_at=time.monotonic())
        # The lease is counted from before the call, so that it ends here before it does in Redis.
        self._valid_until = asked_at + 0.9 * self._lease_s
        self._roles = beat.roles
        return beat

    def _report(self) -> WorkerReport:
        worker, dispatcher, now = self._worker, self.dispatcher, self._clock.now()
        waiting = (
            WaitingSite(
                queue.state.execution.id, queue.site.name, max(queue.next_work_at(now), now), note
            )
            for queue in islice(dispatcher.queues(), 200)
            if not queue.open and (note := queue.why_waiting(now))
        )
        return WorkerReport(
            host=socket.gethostname(),
            pid=os.getpid(),
            attached=worker.attached,
            slots=dispatcher.capacity,
            open=dispatcher.open,
            sites=len(dispatcher.sites),
            state="draining" if worker.draining else self._outages.message or "working",
            waiting=list(islice(waiting, _SITES_REPORTED)),
            open_by_execution={
                s.execution.id: s.open for s in dispatcher.executions.values() if s.open
            },
        )

    async def _keep_beating(self) -> None:
        while True:
            beat = await self._beat()
            self._worker.wake_engine()
            for dead in beat.dead:
                await self._frontier.retire(dead, leaving=False)
            await asyncio.sleep(min(_BEAT_EVERY_S, self._lease_s / 4))

    async def _keep_rechecking(self, execution: str) -> None:
        """Reconcile the attached execution now and then, since there may be no coordinator."""
        while True:
            self._reconciler.soon(execution, "")
            await asyncio.sleep(_RECHECK_ATTACHED_S)

    def _notice(self, status: ExecutionStatus) -> None:
        attached = status.execution == self._worker.attached
        if attached:
            self._worker.attached_status = status
        paused_here = attached and status.phase is Phase.PAUSED
        may_end = status.complete and not self._worker.spider_decides_the_end
        if (may_end or status.needs_building or paused_here) and not self._worker.done:
            self._reconciler.soon(status.execution, status.brand)

    async def _reconcile(self, execution: str) -> None:
        worker = self._worker
        if await reconcile(
            self._frontier, self._backends.records, self.id, execution, log_end=not worker.attached
        ):
            self.frontier_sync.poll_soon()
        elif execution == worker.attached:
            worker.finish()
