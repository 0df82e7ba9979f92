"""Gives free slots to the tasks at hand, by the fair quotas and within each site's pace."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Iterator

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import Page
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.quotas import Shares, allocate
from crawlerproj.stores.frontier.messages import Build, OpenedQueue
from crawlerproj.stores.records.batch_writer import Result
from crawlerproj.worker.background import Alarm
from crawlerproj.worker.clock import SharedClock
from crawlerproj.worker.queues import Lane, Site
from crawlerproj.worker.result_sink import ResultSink
from crawlerproj.worker.run import Run
from crawlerproj.worker.task_fetch import Visit


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        clock: SharedClock,
        sink: ResultSink,
        *,
        holds_leases: Callable[[], bool],
        wake_engine: Callable[[], None],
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
        self.sink = sink
        self.holds_leases = holds_leases
        self.wake_engine = wake_engine
        self.needs_redis = Alarm()
        self.runs: dict[Build, Run] = {}
        self.sites: dict[str, Site] = {}
        self.visits: set[Visit] = set()  # Those that hold a slot.
        self._grants: deque[Run] = deque()

    @property
    def open(self) -> int:
        return len(self.visits)

    @property
    def saturated(self) -> bool:
        return self.open >= self.capacity and any(run.ready for run in self.runs.values())

    def lanes(self) -> Iterator[Lane]:
        return (lane for site in self.sites.values() for lane in site.lanes)

    def next_visit(self) -> Visit | None:
        if self.open >= self.capacity or self.sink.full or not self.holds_leases():
            return None
        while self._grants or self._allocate():
            run = self._grants.popleft()
            if run.ready and (visit := self._start(next(iter(run.ready)))):
                return visit
        return None

    def review(self, site: Site) -> None:
        """Work out which of a site's lanes could start now, and when to look again."""
        now, soonest = self.clock.now(), math.inf
        for lane in site.lanes:
            due = lane.due(now)
            if due > now:
                lane.run.ready.pop(lane, None)
                soonest = min(soonest, due)
            elif lane not in lane.run.ready:
                lane.run.ready[lane] = None
                self.wake_engine()
        if site.timer:
            site.timer.cancel()
            site.timer = None
        if soonest < math.inf and self.sites.get(site.name) is site:
            wait_s = max(soonest - now, 0.001)
            site.timer = asyncio.get_running_loop().call_later(wait_s, self.review, site)

    def open_lane(self, run: Run, opened: OpenedQueue) -> None:
        if opened.site not in self.sites:
            self.sites[opened.site] = Site(opened.site, opened.pace, self.clock.now())
        site = self.sites[opened.site]
        run.lanes[site.name] = lane = Lane(run, site, opened.handover_state)
        site.lanes.append(lane)
        site.update_limits()

    def close_lane(self, lane: Lane) -> None:
        site = lane.site
        while lane.buffer:
            lane.settle(lane.buffer.popleft().task, 0)
        site.lanes.remove(lane)
        del lane.run.lanes[site.name]
        lane.run.ready.pop(lane, None)
        if not site.lanes:
            del self.sites[site.name]
        site.update_limits()
        self.review(site)

    def free_slot(self, visit: Visit) -> None:
        if visit in self.visits:
            self.visits.remove(visit)
            self._count_open(visit.lane, -1)
            visit.lane.site.unsent.discard(visit)
            self.review(visit.lane.site)

    def concluded(self, lane: Lane) -> None:
        lane.active -= 1
        lane.run.touched.add(lane)
        self.review(lane.site)
        starving = len(lane.buffer) < lane.run.options.connections or not lane.buffer[0].cleared
        if starving or lane.leaving or lane.site.pace_unsaved or lane.shortfall(self.clock.now()):
            self.needs_redis.ring()

    def record(
        self, lane: Lane, task: Task, page: Page, known: Page | None, warc_record: bytes | None
    ) -> None:
        """Offer the page's links now, and acknowledge its task once it is stored."""
        self._hand_over(lane, task, Result(lane.run.execution, page, known, warc_record))

    def replay(self, lane: Lane, task: Task, recorded: Page) -> None:
        """Finish a task that this execution has fetched before, without another request."""
        page = recorded.reached(task.depth, task.found_on)
        self._hand_over(lane, task, Result(lane.run.execution, page, recorded, replayed=True))

    def _hand_over(self, lane: Lane, task: Task, result: Result) -> None:
        run, page = lane.run, result.page

        def acknowledge(written: Result) -> None:
            if written.page is not page:  # Another worker's result was there first.
                run.links += run.admission.tasks_after(written.page)
            run.unflushed -= 1
            lane.settle(task, None, failed=written.page.row.outcome is Outcome.FAILED)
            self.needs_redis.ring()

        run.links += run.admission.tasks_after(page)
        run.unflushed += 1
        self.sink.add(result, acknowledge)

    def _allocate(self) -> bool:
        runs = {
            r.execution.id: r for r in self.runs.values() if r.ready or (r.open and not r.stopped)
        }
        if any(run.ready for run in runs.values()):
            demands = [run.demand(self.capacity - self.open) for run in runs.values()]
            self._grants.extend(
                runs[name] for name in allocate(self.capacity, demands, self.shares)
            )
        return bool(self._grants)

    def _start(self, lane: Lane) -> Visit | None:
        now, run = self.clock.now(), lane.run
        del run.ready[lane]  # It comes back at the end of the line.
        visit = None
        if lane.due(now) <= now:
            head = lane.buffer[0]
            foregone = lane.foregone(head, now)
            is_probe = foregone is None and head.origin.needs_probe(now)
            if is_probe:
                head.origin.probing = True
            else:
                lane.buffer.popleft()
            visit = Visit(self, lane, head, is_probe=is_probe, foregone=foregone)
            self.visits.add(visit)
            self._count_open(lane, 1)
            lane.active += 1
            lane.site.unsent.add(visit)
            run.served_at = now
        self.review(lane.site)
        return visit

    def _count_open(self, lane: Lane, change: int) -> None:
        lane.open += change
        lane.site.open += change
        lane.run.open += change
