"""Finds work in Redis, leases its sites, and gives back those that the worker is done with."""

from asyncio import to_thread
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from crawlerproj.core.model.execution import State
from crawlerproj.core.policy.leasing import (
    HOLD_AFTER_REBUILD_S,
    LONGEST_IDLE_LEASE_S,
    lease_is_over,
    sites_to_lease,
)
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
from crawlerproj.worker.queues import ExecutionState, Origins, Site, SiteQueue
from crawlerproj.worker.result_sink import ResultSink
from crawlerproj.worker.site_session import Credentials
from crawlerproj.worker.worker_state import WorkerState

_MOST_DISCOVERED = 32
_MOST_LEASED_AT_ONCE = 250
_MOST_IDLE_EXECUTIONS = 100
_WHILE_A_LEASE_ENDS_S = 0.25
# A finished execution's state is kept this long: closing may still queue unreached stored pages.
_CLOSING_S = 10
_PACE_KEPT_S = 60
_PENALTY_KEPT_S = 3600


class Leases:
    def __init__(
        self,
        worker: str,
        frontier: Frontier,
        records: Records,
        dispatcher: Dispatcher,
        sink: ResultSink,
        *,
        state: WorkerState,
        on_status: Callable[[ExecutionStatus], None],
    ) -> None:
        self._worker = worker
        self._frontier = frontier
        self._records = records
        self._dispatcher = dispatcher
        self._sink = sink
        self._state = state
        self._attached = state.attached
        self._on_status = on_status
        self._offers: defaultdict[str, list[str]] = defaultdict(list)
        self._origins_of_passes: dict[tuple[str, int], Origins] = {}
        # The next poll asks about these executions, even if none of their queues is open.
        self.watched: set[str] = set()
        # Requests that are no tasks wait for these sites. The keys are executions.
        self.needed: defaultdict[str, set[str]] = defaultdict(set)
        self.queue_age_s = 0.0
        self.inherited: dict[str, Pace] = {}  # Redis may have lost these paces in an outage.

    async def acquire(self, *, taking_work: bool) -> bool:
        """Poll Redis and lease what the quotas call for. Return whether it got anything."""
        dispatcher = self._dispatcher
        asked = {state.execution.id for state in dispatcher.executions.values() if not state.idle}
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
        due = offers or self.needed or any(status.due_sites for status in running.values())
        if taking_work and due:
            leased = await self._lease(running, self._counts(running), offers)
        await self._mark_running(running)
        return leased or bool(self._offers)

    def open_queue_of(self, execution: str, site: str) -> SiteQueue | None:
        """Return the execution's queue for this site, if its lease is held."""
        held = self._dispatcher.holds_leases() and self._dispatcher.sites.get(site)
        queues = (q for q in held.queues if not q.state.stopped) if held else ()
        return next((queue for queue in queues if queue.state.execution.id == execution), None)

    def choose_releases(self, *, everything: bool) -> tuple[list[ClosedQueue], list[SavedSite]]:
        """Close the queues that are done here, and give their buffered tasks back."""
        dispatcher = self._dispatcher
        now, saturated = dispatcher.clock.now(), dispatcher.saturated
        closed, saved = [], []
        for site in list(dispatcher.sites.values()):
            site.ending = site.ending or lease_is_over(
                requests=site.requests,
                age_s=now - site.leased_at,
                contested=site.wanted or saturated,
            )
            given_up = any(queue.is_exhausted(now) for queue in site.queues)
            for queue in list(site.queues):
                if not queue.leaving and (
                    everything
                    or site.ending
                    or queue.state.stopped
                    or queue.state.waits_for_redis
                    or _is_idle(queue, now)
                ):
                    queue.leaving = True
                    dispatcher.review(site)
                if queue.leaving and not queue.active:
                    closed.append(_closed(queue, now))
                    dispatcher.close_queue(queue)
            if site.pace_unsaved or not site.queues:
                site.pace_unsaved = False
                saved.append(_saved(site, now, given_up=given_up))
                if site.pace.imposed_wait_s(now) > HOLD_AFTER_REBUILD_S:
                    self._sink.add_wait(saved[-1])
        self._forget_idle_executions(now)
        return closed, saved

    def _read_messages(self, inbox: list[tuple[str, str]], wanted: list[str]) -> None:
        sites = self._dispatcher.sites
        for name in wanted:
            if name in sites:
                sites[name].wanted = True
        for execution, name in inbox:
            queues = sites[name].queues if name in sites else []
            mine = [
                queue
                for queue in queues
                if queue.state.execution.id == execution and not queue.state.stopped
            ]
            for queue in mine:
                queue.more_at = 0
            if not mine:
                self._offers[execution].append(name)

    def _follow(self, statuses: dict[str, ExecutionStatus]) -> None:
        dispatcher = self._dispatcher
        for state in dispatcher.executions.values():
            if status := statuses.get(state.execution.id):
                void = status.phase is not Phase.RUNNING or status.build != state.build
                at_work = any(queue.buffer or queue.active for queue in state.queues.values())
                state.stopped = void or (status.complete and not self._state.spider_decides_the_end)
                state.capped = status.capped
                outbox = self._state.outbox
                more_to_come = state.links or state.in_callbacks or (outbox and outbox.has_requests)
                if void or (status.open == status.held and not (at_work or more_to_come)):
                    self._sink.flush_soon(state.execution.id)
        for status in statuses.values():
            self._on_status(status)

    def _counts(self, running: dict[str, ExecutionStatus]) -> dict[str, int]:
        dispatcher = self._dispatcher
        demands = []
        for name, status in running.items():
            if state := dispatcher.executions.get(status.build):
                demand = state.demand(dispatcher.capacity)
                demands.append(replace(demand, served_at=max(state.served_at, status.served_at)))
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
        executions: dict[str, ExecutionState] = {}
        needed, self.needed = self.needed, defaultdict(set)
        for name in (*counts, *offers, *needed):
            state = await self._state_for(running[name]) if name in running else None
            if state and not state.waits_for_redis:
                executions[name] = state
        lease_requests = [
            LeaseRequest(
                r.build,
                counts.get(name, 0),
                offers.get(name, []),
                list(needed[name] - r.queues.keys()),
            )
            for name, r in executions.items()
        ]
        opened = await self._frontier.lease(self._worker, lease_requests) if lease_requests else []
        for queue in opened:
            pace = self.inherited.pop(queue.site, queue.pace)
            newest = pace if pace.next_start(0) > queue.pace.next_start(0) else queue.pace
            self._dispatcher.open_queue(executions[queue.execution], queue._replace(pace=newest))
        return bool(opened)

    async def _state_for(self, status: ExecutionStatus) -> ExecutionState | None:
        executions = self._dispatcher.executions
        if status.build not in executions:
            execution = await to_thread(self._records.executions.get, status.execution)
            if execution is None or execution.state.ended:
                await self._frontier.drop(status.execution)
                return None
            admission, starts = await to_thread(load_admission, self._records, execution)
            credentials = Credentials(execution.crawler, starts, self._dispatcher.settings)
            executions[status.build] = ExecutionState(
                execution, status.build, admission, credentials
            )
            executions[status.build].served_at = status.served_at
            executions[status.build].robots_agents = self._state.robots_agents
            if execution.is_fast:
                self._share_robots_between_passes(executions[status.build])
        executions[status.build].stopped = (
            status.complete and not self._state.spider_decides_the_end
        )
        return executions[status.build]

    def _share_robots_between_passes(self, state: ExecutionState) -> None:
        """Let the fast passes between two full executions share what they know of robots.txt."""
        key = state.execution.crawler.id, state.execution.number
        state.origins = self._origins_of_passes[key] = self._origins_of_passes.pop(
            key, state.origins
        )
        if len(self._origins_of_passes) > _MOST_IDLE_EXECUTIONS:
            del self._origins_of_passes[next(iter(self._origins_of_passes))]

    async def _mark_running(self, running: dict[str, ExecutionStatus]) -> None:
        """Mark an execution as running once we hold one of its sites, also after a pause."""
        for status in running.values():
            state = self._dispatcher.executions.get(status.build)
            if state and state.queues and state.resumptions != status.resumptions:
                move = self._records.executions.move
                await to_thread(move, status.execution, State.RUNNING, only_from=[State.QUEUED])
                state.resumptions = status.resumptions

    def _forget_idle_executions(self, now: float) -> None:
        """Drop the state of idle executions, but only after a while, since it holds robots.txt."""
        executions = self._dispatcher.executions
        idle = sorted(
            (state for state in executions.values() if state.idle),
            key=lambda state: -state.served_at,
        )
        for rank, state in enumerate(idle):
            if (
                (state.stopped and now - state.served_at > _CLOSING_S)
                or rank >= _MOST_IDLE_EXECUTIONS
                or now - state.served_at > 2 * LONGEST_WAIT_S
            ):
                del executions[state.build]


def _is_idle(queue: SiteQueue, now: float) -> bool:
    if queue.active or queue in queue.state.touched:
        return False
    return queue.next_work_at(now) > now + LONGEST_IDLE_LEASE_S


def _closed(queue: SiteQueue, now: float) -> ClosedQueue:
    not_before = queue.not_before(now)
    if queue.site.ending and any(other.active for other in queue.site.queues):
        # Otherwise the queue would be opened and closed in a loop until the last request ends.
        not_before = max(not_before, now + _WHILE_A_LEASE_ENDS_S)
    return ClosedQueue(
        queue.state.build, queue.site.name, not_before, queue.handover_state, queue.why_waiting(now)
    )


def _saved(site: Site, now: float, *, given_up: bool) -> SavedSite:
    due = site.pace.next_start(0)
    keep_s = max(due - now, site.interval_s) + (
        _PENALTY_KEPT_S if site.pace.penalty else _PACE_KEPT_S
    )
    # Tasks fail instead of waiting for such a site, and it takes a lease to fail them.
    leasable_at = 0 if given_up else due
    return SavedSite(site.name, site.pace, leasable_at, 0 if site.queues else keep_s)
