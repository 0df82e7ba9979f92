"""Keeps a process's slots and each site's pace: it knows which tasks could start, and starts one.

The scheduler decides whose turn it is.
"""

import asyncio
import math
from collections.abc import Callable, Iterator

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.task import RequestTask
from crawlerproj.core.policy.backlog import Backlog
from crawlerproj.core.policy.quotas import Shares
from crawlerproj.stores.frontier.messages import Build, OpenedQueue
from crawlerproj.worker.background import Wakeup
from crawlerproj.worker.clock import SharedClock
from crawlerproj.worker.fetch import Fetch, SlotFetch
from crawlerproj.worker.page_work import PageWork
from crawlerproj.worker.queues import ExecutionState, Site, SiteQueue
from crawlerproj.worker.request_fetch import RequestFetch
from crawlerproj.worker.robots_fetch import RobotsFetch
from crawlerproj.worker.task_fetch import TaskFetch

_CHECK_THE_LEASE_EVERY_S = 1


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        clock: SharedClock,
        *,
        holds_leases: Callable[[], bool],
        wake_engine: Callable[[], None],
        work: PageWork | None = None,
    ) -> None:
        self.settings = settings
        self.capacity = settings.concurrent_requests
        self.shares = Shares(
            settings.quota_floor_slots,
            settings.quota_floor_share,
            settings.quota_oldest_share,
            settings.quota_first_run_share,
        )
        self.clock = clock
        self.needs_redis = Wakeup()
        self.executions: dict[Build, ExecutionState] = {}
        self.sites: dict[str, Site] = {}
        self._holds_leases = holds_leases
        self._wake_engine = wake_engine
        self.work = work or PageWork(shared=False)
        self._open: dict[Fetch, SlotFetch] = {}
        self._without_slot: set[Fetch] = set()  # These are open, but have been set aside.
        self._backlog = Backlog()

    @property
    def open(self) -> int:
        return len(self._open) - len(self._without_slot)

    @property
    def saturated(self) -> bool:
        is_full = self.open >= self.capacity
        return any(s.ready and (is_full or self.is_behind(s)) for s in self.executions.values())

    def is_behind(self, state: ExecutionState) -> bool:
        """Tell whether so many of the crawler's responses wait that it gets no slot for now."""
        return self._backlog.holds_back(*state.account)

    def holds_leases(self) -> bool:
        return self._holds_leases()

    def queues(self) -> Iterator[SiteQueue]:
        return (queue for site in self.sites.values() for queue in site.queues)

    def start(self, build: Build) -> SlotFetch | None:
        """Give a slot to the execution's next ready site, unless it has none any more."""
        state = self.executions.get(build)
        if not (state and state.ready) or self.is_behind(state):
            return None
        queue, now, fetch = next(iter(state.ready)), self.clock.now(), None
        del state.ready[queue]  # The review below puts it at the end of the line.
        if queue.due(now) <= now:
            fetch = self._fetch_for(queue, now)
            self._open[fetch] = fetch
            self._count_open(queue, 1)
            queue.active += 1
            queue.site.unsent.add(fetch)
            state.served_at = now
        self.review(queue.site)
        return fetch

    def review(self, site: Site) -> None:
        """Work out which of a site's queues could start now, and when to look again."""
        now = self.clock.now()
        soonest = self._admit_subrequests(site, now) if site.subrequests else math.inf
        for queue in site.queues:
            due = queue.due(now)
            if due > now:
                queue.state.ready.pop(queue, None)
                soonest = min(soonest, due)
            elif queue not in queue.state.ready:
                queue.state.ready[queue] = None
                self._wake_engine()
        if site.timer:
            site.timer.cancel()
            site.timer = None
        if soonest < math.inf and self.sites.get(site.name) is site:
            wait_s = max(soonest - now, 0.001)
            site.timer = asyncio.get_running_loop().call_later(wait_s, self.review, site)

    def open_queue(self, state: ExecutionState, opened: OpenedQueue) -> SiteQueue:
        if opened.site not in self.sites:
            self.sites[opened.site] = Site(opened.site, opened.pace, self.clock.now())
        site = self.sites[opened.site]
        state.queues[site.name] = queue = SiteQueue(state, site, opened.handover_state)
        site.queues.append(queue)
        site.update_limits()
        return queue

    def close_queue(self, queue: SiteQueue) -> None:
        site = queue.site
        while queue.buffer:
            queue.give_back(queue.buffer.popleft().task)
        site.queues.remove(queue)
        del queue.state.queues[site.name]
        queue.state.ready.pop(queue, None)
        if not site.queues:
            del self.sites[site.name]
        site.update_limits()
        self.review(site)

    def free_slot(self, fetch: Fetch, queue: SiteQueue) -> None:
        if self._open.pop(fetch, None):
            if fetch in self._without_slot:
                self._without_slot.remove(fetch)
                queue.state.open += 1
            self._count_open(queue, -1)
            queue.site.unsent.discard(fetch)
            self.review(queue.site)

    def set_aside(self, fetch: Fetch, queue: SiteQueue, size: int) -> None:
        """Count a waiting response in its crawler's backlog, and let others have its slot."""
        self._backlog.add(fetch, *fetch.account, size)
        if fetch in self._open and fetch not in self._without_slot:
            self._without_slot.add(fetch)
            queue.state.open -= 1
            self._wake_engine()

    def concluded(self, fetch: Fetch, queue: SiteQueue) -> None:
        if self._backlog.remove(fetch):
            self._wake_engine()
        queue.active -= 1
        queue.state.touched.add(queue)
        self.review(queue.site)
        buffer = queue.buffer
        runs_low = len(buffer) < queue.state.options.connections or not buffer[0].may_send
        if (
            runs_low
            or queue.leaving
            or queue.site.pace_unsaved
            or queue.shortfall(self.clock.now())
        ):
            self.needs_redis.set()

    def abort_all_in(self, seconds: float) -> None:
        for fetch in self._open.values():
            fetch.abort_in(seconds)

    def _fetch_for(self, queue: SiteQueue, now: float) -> SlotFetch:
        head = queue.buffer[0]
        verdict = queue.verdict_without_request(head, now)
        if verdict is None and head.origin.needs_probe(now):
            return RobotsFetch(self, queue, head)
        kind = RequestFetch if isinstance(head.task, RequestTask) else TaskFetch
        return kind(self, queue, queue.buffer.popleft(), verdict)

    def _admit_subrequests(self, site: Site, now: float) -> float:
        """Answer the sub-requests that need wait no longer, and return when to look again."""
        refused = site.pace.paused_until > now or not self.holds_leases()
        soonest, waiting = math.inf, []
        for pending in site.subrequests:
            due = pending.queue.paced_until
            if pending.may_send.cancelled():
                continue
            if refused:
                pending.may_send.set_result(False)
            elif due <= now and not (site.unsent and pending.queue.gap_s):
                site.unsent.add(pending.fetch)
                pending.may_send.set_result(True)
            else:
                waiting.append(pending)
                soonest = min(
                    soonest, now + _CHECK_THE_LEASE_EVERY_S, due if due > now else soonest
                )
        site.subrequests = waiting
        return soonest

    def _count_open(self, queue: SiteQueue, change: int) -> None:
        queue.open += change
        queue.site.open += change
        queue.state.open += change
