"""One registration of a worker in Redis. Its leases, tasks and roles end with it."""

from __future__ import annotations

import asyncio
import os
import secrets
import socket
import time
from itertools import islice
from typing import TYPE_CHECKING

from crawlerproj.control.coordinator.reconciling import reconcile
from crawlerproj.stores.frontier.messages import (
    Beat,
    ExecutionStatus,
    Phase,
    WaitingSite,
    WorkerReport,
)
from crawlerproj.stores.frontier.redis_frontier import FrontierLost
from crawlerproj.stores.periodic_jobs import JobContext
from crawlerproj.worker.background import first_of, perform
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.frontier_sync import FrontierSync
from crawlerproj.worker.leases import Leases
from crawlerproj.worker.reconciler import Reconciler

if TYPE_CHECKING:
    from crawlerproj.worker.worker import Worker

_BEAT_EVERY_S = 1
_RECHECK_ATTACHED_S = 3
_SITES_REPORTED = 10


class Session:
    def __init__(self, worker: Worker) -> None:
        self.id = f"{os.getpid()}-{secrets.token_hex(4)}"
        self._worker = worker
        self._frontier = worker.frontier
        self._lease_s = worker.backends.settings.lease_seconds
        self._valid_until = 0.0
        self._roles: list[str] = []
        self._reconciler = Reconciler(self._reconcile, worker.outages)
        self.dispatcher = Dispatcher(
            worker.backends.settings,
            worker.clock,
            worker.sink,
            holds_leases=self._is_valid,
            wake_engine=worker.wake_engine,
        )
        shared = (self.id, self._frontier, worker.backends.records, self.dispatcher)
        self.leases = Leases(*shared, attached=worker.attached, on_status=self._notice)
        self.exchange = FrontierSync(*shared, self.leases, worker.outages)

    async def join(self) -> None:
        await self._beat(joining=True)

    async def run(self) -> None:
        """Work until the exchange is stopped. Raises FrontierLost when the leases are gone."""
        worker = self._worker
        context = JobContext(worker.backends, self._frontier, self.id, self._reconciler.soon)
        try:
            await first_of(
                self.exchange.run(lambda: worker.draining),
                self._keep_beating(),
                self._reconciler.run(),
                *([self._keep_rechecking(worker.attached)] if worker.attached else []),
                *(perform(job, context, self._holds, worker.outages) for job in worker.jobs),
            )
        finally:
            self._valid_until = 0

    def _is_valid(self) -> bool:
        return time.monotonic() < self._valid_until

    def _holds(self, role: str | None) -> bool:
        return role in (None, *self._roles) and self._is_valid() and not self._worker.draining

    async def _beat(self, *, joining: bool = False) -> Beat:
        worker, asked_at = self._worker, time.monotonic()
        beat = await self._frontier.heartbeat(
            self.id,
            self._lease_s,
            joining=joining,
            attached=worker.attached,
            roles=[] if worker.draining else sorted({job.role for job in worker.jobs if job.role}),
            report=self._report(),
        )
        if not beat.alive:
            raise FrontierLost("Redis (REDIS_URL) no longer knows this worker's leases")
        worker.clock.align(beat.now, asked_at=asked_at, answered_at=time.monotonic())
        # Counted from before the question, so it ends here before it ends in Redis.
        self._valid_until = asked_at + 0.9 * self._lease_s
        self._roles = beat.roles
        return beat

    def _report(self) -> WorkerReport:
        worker, dispatcher, now = self._worker, self.dispatcher, self._worker.clock.now()
        waiting = (
            WaitingSite(
                lane.run.execution.id, lane.site.name, max(lane.next_work_at(now), now), note
            )
            for lane in islice(dispatcher.lanes(), 200)
            if not lane.open and (note := lane.why_waiting(now))
        )
        return WorkerReport(
            host=socket.gethostname(),
            pid=os.getpid(),
            attached=worker.attached,
            slots=dispatcher.capacity,
            open=dispatcher.open,
            sites=len(dispatcher.sites),
            state="draining" if worker.draining else worker.outages.message or "working",
            waiting=list(islice(waiting, _SITES_REPORTED)),
            open_by_execution={r.execution.id: r.open for r in dispatcher.runs.values() if r.open},
        )

    async def _keep_beating(self) -> None:
        while True:
            beat = await self._beat()
            self._worker.wake_engine()
            for dead in beat.dead:
                await self._frontier.retire(dead, leaving=False)
            await asyncio.sleep(min(_BEAT_EVERY_S, self._lease_s / 4))

    async def _keep_rechecking(self, execution: str) -> None:
        """An attached process may be the only one, so it cannot count on a coordinator."""
        while True:
            self._reconciler.soon(execution)
            await asyncio.sleep(_RECHECK_ATTACHED_S)

    def _notice(self, status: ExecutionStatus) -> None:
        attached = status.execution == self._worker.attached
        if attached:
            self._worker.status = status
        paused_here = attached and status.phase is Phase.PAUSED
        if (status.complete or status.needs_building or paused_here) and not self._worker.done:
            self._reconciler.soon(status.execution)

    async def _reconcile(self, execution: str) -> None:
        worker = self._worker
        if await reconcile(
            self._frontier, worker.backends.records, self.id, execution, tell=not worker.attached
        ):
            self.exchange.look_soon()
        elif execution == worker.attached:
            worker.finish()
