"""Finds work in Redis and leases its sites; gives back what the worker is done with."""

from asyncio import to_thread
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from crawlerproj.core.model.execution import State
from crawlerproj.core.policy.leasing import LONGEST_IDLE_LEASE_S, lease_is_over, sites_to_lease
from crawlerproj.core.policy.pace import Pace
from crawlerproj.core.policy.quotas import Demand
from crawlerproj.core.policy.retry_rules import LONGEST_WAIT_S
from crawlerproj.stores.frontier.messages import (
    ClosedQueue,
    ExecutionStatus,
    LeaseRequest,
    Phase,
    SavedSite,
)
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.scopes import load_admission
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.queues import Lane, Site
from crawlerproj.worker.run import Origins, Run

_MOST_DISCOVERED = 32
_MOST_LEASED_AT_ONCE = 250
_MOST_IDLE_RUNS = 100
_WHILE_A_LEASE_ENDS_S = 0.25
_CLOSING_S = 10  # One that looks complete may still get the stored pages that no link led to.
_PACE_KEPT_S = 60
_PENALTY_KEPT_S = 3600


class Leases:
    def __init__(
        self,
        worker: str,
        frontier: Frontier,
        records: Records,
        dispatcher: Dispatcher,
        *,
        attached: str | None,
        on_status: Callable[[ExecutionStatus], None],
    ) -> None:
        self._worker = worker
        self._frontier = frontier
        self._records = records
        self._dispatcher = dispatcher
        self._attached = attached
        self._on_status = on_status
        self._offers: defaultdict[str, list[str]] = defaultdict(list)
        self._origins_of_passes: dict[tuple[str, int], Origins] = {}
        self.watched: set[str] = set()  # Executions to ask about once, though no lane is open.
        self.queue_age_s = 0.0
        self.inherited: dict[str, Pace] = {}  # Paces that Redis may have lost.

    async def acquire(self, *, taking_work: bool) -> bool:
        """Look at Redis and lease what the quotas call for. Return whether it got anything."""
        dispatcher = self._dispatcher
        asked = {run.execution.id for run in dispatcher.runs.values() if not run.idle}
        asked |= self.watched | set(self._offers) | ({self._attached} if self._attached else set())
        self.watched = set()
        discover = (
            0 if self._attached or not taking_work else min(dispatcher.capacity, _MOST_DISCOVERED)
        )
        survey = await self._frontier.survey(self._worker, list(asked), discover=discover)
        offers, self._offers = self._offers, defaultdict(list)
        self._read_messages(survey.inbox, survey.wanted)
        statuses = {status.execution: status for status in survey.statuses}
        self._follow(statuses)
        running = {name: s for name, s in statuses.items() if s.phase is Phase.RUNNING}
        now = dispatcher.clock.now()
        self.queue_age_s = max(
            (now - s.next_due for s in running.values() if s.due_sites), default=0
        )
        leased = False
        if taking_work and (offers or any(status.due_sites for status in running.values())):
            leased = await self._lease(running, self._counts(running), offers)
        await self._mark_running(running)
        return leased or bool(self._offers)

    def choose_releases(self, *, everything: bool) -> tuple[list[ClosedQueue], list[SavedSite]]:
        """Close the lanes that are done here. Their buffers become settlements."""
        dispatcher = self._dispatcher
        now, saturated = dispatcher.clock.now(), dispatcher.saturated
        closed, saved = [], []
        for site in list(dispatcher.sites.values()):
            site.ending = site.ending or lease_is_over(
                requests=site.requests,
                age_s=now - site.leased_at,
                contested=site.wanted or saturated,
            )
            given_up = any(lane.is_exhausted(now) for lane in site.lanes)
            for lane in list(site.lanes):
                if not lane.leaving and (
                    everything or site.ending or lane.run.stopped or _is_idle(lane, now)
                ):
                    lane.leaving = True
                    dispatcher.review(site)
                if lane.leaving and not lane.active:
                    closed.append(_closed(lane, now))
                    dispatcher.close_lane(lane)
            if site.pace_unsaved or not site.lanes:
                site.pace_unsaved = False
                saved.append(_saved(site, now, given_up=given_up))
        self._forget_idle_runs(now)
        return closed, saved

    def _read_messages(self, inbox: list[tuple[str, str]], wanted: list[str]) -> None:
        sites = self._dispatcher.sites
        for name in wanted:
            if name in sites:
                sites[name].wanted = True
        for execution, name in inbox:
            lanes = sites[name].lanes if name in sites else []
            mine = [
                lane
                for lane in lanes
                if lane.run.execution.id == execution and not lane.run.stopped
            ]
            for lane in mine:
                lane.more_at = 0
            if not mine:
                self._offers[execution].append(name)

    def _follow(self, statuses: dict[str, ExecutionStatus]) -> None:
        dispatcher = self._dispatcher
        for run in dispatcher.runs.values():
            if status := statuses.get(run.execution.id):
                void = status.phase is not Phase.RUNNING or status.build != run.build
                run.stopped, run.capped = void or status.complete, status.capped
                at_work = any(lane.buffer or lane.active for lane in run.lanes.values())
                if void or (status.open == status.held and not at_work and not run.links):
                    dispatcher.sink.hurry(run.execution.id)
        for status in statuses.values():
            self._on_status(status)

    def _counts(self, running: dict[str, ExecutionStatus]) -> dict[str, int]:
        dispatcher = self._dispatcher
        demands = []
        for name, status in running.items():
            if run := dispatcher.runs.get(status.build):
                demand = run.demand(dispatcher.capacity)
                demands.append(replace(demand, served_at=max(run.served_at, status.served_at)))
            else:
                demands.append(
                    Demand(
                        name,
                        status.brand,
                        status.created_at,
                        status.first_run,
                        0,
                        0,
                        status.served_at,
                    )
                )
        due = {name: min(s.due_sites, _MOST_LEASED_AT_ONCE) for name, s in running.items()}
        return sites_to_lease(dispatcher.capacity, demands, due, dispatcher.shares)

    async def _lease(
        self,
        running: dict[str, ExecutionStatus],
        counts: dict[str, int],
        offers: dict[str, list[str]],
    ) -> bool:
        runs: dict[str, Run] = {}
        for name in (*counts, *offers):
            if name in running and (run := await self._run_for(running[name])):
                runs[name] = run
        lease_requests = [
            LeaseRequest(r.build, counts.get(name, 0), offers.get(name, []))
            for name, r in runs.items()
        ]
        opened = await self._frontier.lease(self._worker, lease_requests) if lease_requests else []
        for lane in opened:
            pace = self.inherited.pop(lane.site, lane.pace)
            newest = pace if pace.next_start(0) > lane.pace.next_start(0) else lane.pace
            self._dispatcher.open_lane(runs[lane.execution], lane._replace(pace=newest))
        return bool(opened)

    async def _run_for(self, status: ExecutionStatus) -> Run | None:
        runs = self._dispatcher.runs
        if status.build not in runs:
            execution = await to_thread(self._records.executions.get, status.execution)
            if execution is None or execution.state.ended:
                await self._frontier.drop(status.execution)
                return None
            admission, starts = await to_thread(load_admission, self._records, execution)
            runs[status.build] = Run(execution, status.build, admission, starts)
            runs[status.build].served_at = status.served_at
            if execution.is_fast:
                self._pass_on_robots(runs[status.build])
        runs[status.build].stopped = status.complete
        return runs[status.build]

    def _pass_on_robots(self, run: Run) -> None:
        """The passes between two full executions share what they know of robots.txt."""
        key = run.execution.crawler.id, run.execution.number
        run.origins = self._origins_of_passes[key] = self._origins_of_passes.pop(key, run.origins)
        if len(self._origins_of_passes) > _MOST_IDLE_RUNS:
            del self._origins_of_passes[next(iter(self._origins_of_passes))]

    async def _mark_running(self, running: dict[str, ExecutionStatus]) -> None:
        """An execution is queued until a worker has one of its sites, also after a pause."""
        for status in running.values():
            run = self._dispatcher.runs.get(status.build)
            if run and run.lanes and run.resumptions != status.resumptions:
                move = self._records.executions.move
                await to_thread(move, status.execution, State.RUNNING, only_from=[State.QUEUED])
                run.resumptions = status.resumptions

    def _forget_idle_runs(self, now: float) -> None:
        """An idle run is kept a while for its robots.txt."""
        runs = self._dispatcher.runs
        idle = sorted((run for run in runs.values() if run.idle), key=lambda run: -run.served_at)
        for rank, run in enumerate(idle):
            if (
                (run.stopped and now - run.served_at > _CLOSING_S)
                or rank >= _MOST_IDLE_RUNS
                or now - run.served_at > 2 * LONGEST_WAIT_S
            ):
                del runs[run.build]


def _is_idle(lane: Lane, now: float) -> bool:
    if lane.active or lane in lane.run.touched:
        return False
    return lane.next_work_at(now) > now + LONGEST_IDLE_LEASE_S


def _closed(lane: Lane, now: float) -> ClosedQueue:
    not_before = lane.not_before(now)
    if lane.site.ending and any(other.active for other in lane.site.lanes):
        # Otherwise it would be opened and closed without rest until the last request ends.
        not_before = max(not_before, now + _WHILE_A_LEASE_ENDS_S)
    return ClosedQueue(
        lane.run.build, lane.site.name, not_before, lane.handover_state, lane.why_waiting(now)
    )


def _saved(site: Site, now: float, *, given_up: bool) -> SavedSite:
    due = site.pace.next_start(0)
    keep_s = max(due - now, site.interval_s) + (
        _PENALTY_KEPT_S if site.pace.penalty else _PACE_KEPT_S
    )
    # Tasks fail instead of waiting for such a site, and it takes a lease to fail them.
    leasable_at = 0 if given_up else due
    return SavedSite(site.name, site.pace, leasable_at, 0 if site.lanes else keep_s)
