"""What one process holds of the frontier: leased sites, executions, and a queue for each pair."""

from __future__ import annotations

import asyncio
import json
import math
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import Outcome, Reason, Verdict, permanent, transient
from crawlerproj.core.model.page import Page, SitemapNote
from crawlerproj.core.model.task import Kind, RequestTask, Task
from crawlerproj.core.policy.admission import Admission
from crawlerproj.core.policy.duplicate_traps import DuplicateTraps
from crawlerproj.core.policy.fair_shares import Account
from crawlerproj.core.policy.leasing import batch_size
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.pace import Pace
from crawlerproj.core.policy.quotas import Demand
from crawlerproj.core.policy.retry_rules import DEATHS_BEFORE_POISON, DEATHS_BEFORE_SUSPECT
from crawlerproj.core.policy.traps import trap_verdict
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.stores.frontier.messages import Build, TaskAck
from crawlerproj.worker.background import Wakeup
from crawlerproj.worker.site_session import Credentials, SiteSession

_LONGEST_WAIT_OF_A_PASS_S = 10  # A later fast pass tries again.
_MOST_SITES_REMEMBERED = 5000
Origins = OrderedDict[str, dict[str, Origin]]  # The keys are the site, and then the origin's URL.


class PendingSubRequest(NamedTuple):
    fetch: object
    queue: SiteQueue
    may_send: asyncio.Future[bool]


@dataclass(slots=True, eq=False)
class Site:
    """A site that this process has leased, with the pace that all executions on it share."""

    name: str
    pace: Pace
    leased_at: float
    queues: list[SiteQueue] = field(default_factory=list)
    interval_s: float = 0
    connections: int = 1
    open: int = 0
    # These fetches have been handed to Scrapy, and are not yet counted in the pace.
    unsent: set[object] = field(default_factory=set)
    subrequests: list[PendingSubRequest] = field(default_factory=list)
    sending: int = 0  # So many requests, of tasks or not, are with the download handler.
    send_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    connection_left: Wakeup = field(default_factory=Wakeup)
    requests: int = 0
    wanted: bool = False
    ending: bool = False
    pace_unsaved: bool = False
    timer: asyncio.TimerHandle | None = None

    def update_limits(self) -> None:
        """Limit the site's total to the highest rate and connections among its executions."""
        if self.queues:
            self.interval_s = min(queue.state.interval_s for queue in self.queues)
            self.connections = max(queue.state.options.connections for queue in self.queues)
        delays = [o.crawl_delay_s for q in self.queues for o in q.origins.values() if o.rules]
        if delays:
            self.pace.crawl_delay_s = max(delays)


@dataclass(slots=True, eq=False)
class QueuedTask:
    task: Task
    origin: Origin
    known: Page | None
    # A task that workers have died with is held back until Redis knows that it is next.
    may_send: bool
    refusal: Verdict | None = None
    in_flight: bool = False
    logins_caused: int = 0
    sent_again: bool = False


class ExecutionState:
    """What this process holds of one generation of one execution."""

    def __init__(
        self, execution: Execution, build: Build, admission: Admission, credentials: Credentials
    ) -> None:
        self.execution = execution
        self.build = build
        self.admission = admission
        self.credentials = credentials
        self.options = execution.crawler.options
        self.account = Account(execution.crawler.brand, execution.crawler.id)
        self.started_at = execution.created_at.timestamp()
        self.interval_s = 1 / self.options.rate if self.options.rate else 0.0
        self.duplicate_traps = DuplicateTraps()
        self.origins: Origins = OrderedDict()
        self.robots_agents: frozenset[str] = frozenset()
        self.capped = False
        self.scope_revision = 0
        self.scope_moved = False  # MongoDB has a move of the scope that Redis has not heard of.
        # The execution had been resumed this often when this process last marked it as running.
        self.resumptions = -1
        self.stopped = False
        self.served_at = 0.0
        self.open = 0
        self.unflushed = 0
        self.in_callbacks = 0  # Of the unflushed tasks, these have no result yet.
        self.queues: dict[str, SiteQueue] = {}
        self.ready: dict[SiteQueue, None] = {}  # These can start a request now, in this order.
        # Redis has not been told of the following yet.
        self.links: list[Task] = []
        self.acks: list[TaskAck] = []
        self.sitemap_notes: list[SitemapNote] = []
        self.touched: set[SiteQueue] = set()
        # These acknowledgements are sent once so many more of `links` have been.
        self.next_acks: list[TaskAck] = []
        self.links_before_acks = 0
        self.waits_for_redis = False  # Redis has no room for its links.

    @property
    def has_unreported(self) -> bool:
        learned = self.admission.machinery.unsaved
        acks = self.acks or self.next_acks
        return bool(self.links or acks or self.touched or self.sitemap_notes or learned)

    @property
    def idle(self) -> bool:
        return not (self.queues or self.unflushed or self.has_unreported)

    def origins_of(self, site: str) -> dict[str, Origin]:
        """Return the site's origins. They outlive a lease, so robots.txt is not read for each."""
        origins = self.origins.setdefault(site, {})
        self.origins.move_to_end(site)
        if len(self.origins) > _MOST_SITES_REMEMBERED:
            self.origins.popitem(last=False)
        return origins

    def demand(self, most: int) -> Demand:
        """Count the requests that could start, up to `most`, so that many sites cost no more."""
        runnable = 0
        for queue in self.ready:
            if runnable >= most:
                break
            runnable += queue.room
        return Demand(
            self.execution.id,
            self.execution.crawler.brand,
            self.started_at,
            self.execution.is_first,
            self.open,
            runnable,
            self.served_at,
        )


class SiteQueue:
    """One execution's buffer of tasks for one leased site."""

    def __init__(self, state: ExecutionState, site: Site, handover_state: str) -> None:
        self.state = state
        self.site = site
        self.origins = state.origins_of(site.name)
        self.buffer: deque[QueuedTask] = deque()
        self.more_at = 0.0  # Redis has another task for this queue at that time.
        self.postponed_until = 0.0
        self.urgent = 0  # Redis has so many requests that go ahead of the last one in the buffer.
        self.open = 0
        self.active = 0  # A fetch stays active after its slot is free, until it is concluded.
        self.leaving = False
        handed_over = json.loads(handover_state or "{}")
        self.last_start: float = handed_over.get("last_start", 0)
        self.session = SiteSession(state.credentials, handed_over)
        for url, (failed_probes, next_probe_at) in handed_over.get("down", {}).items():
            origin = self.origin(url)
            origin.failed_probes, origin.next_probe_at = failed_probes, next_probe_at
            origin.trusted_until = 0

    @property
    def handover_state(self) -> str:
        """Return, as JSON, what the next holder of the site's lease needs to know."""
        down = {
            url: (origin.failed_probes, origin.next_probe_at)
            for url, origin in self.origins.items()
            if origin.failed_probes
        }
        fields = {"down": down, "last_start": self.state.interval_s and self.last_start}
        kept = {k: v for k, v in {**fields, **self.session.handover_state()}.items() if v}
        return json.dumps(kept) if kept else ""

    @property
    def paced_until(self) -> float:
        own_turn = self.last_start + self.state.interval_s
        return max(self.site.pace.next_start(self.site.interval_s), own_turn)

    @property
    def gap_s(self) -> float:
        return self.site.pace.gap_s(self.state.interval_s)

    @property
    def room(self) -> int:
        """Return how many requests this queue could start at once, given that it is ready."""
        if self.gap_s:
            return 1
        own, shared = self.state.options.connections, self.site.connections
        return max(1, min(own - self.open, shared - self.site.open, len(self.buffer)))

    def add(self, task: Task, known: Page | None) -> None:
        origin = self.origin(origin_of(task.url))
        if isinstance(task, RequestTask):
            verdict = permanent(Reason.UNSTORABLE, task.refusal) if task.refusal else None
        else:
            verdict = trap_verdict(task) if self.state.admission.scope.may_cut(task.url) else None
        may_send = task.deaths < DEATHS_BEFORE_SUSPECT
        self.buffer.append(QueuedTask(task, origin, known, may_send, verdict))

    def acknowledge(self, task: Task, *, failed: bool = False) -> None:
        self.state.acks.append(TaskAck(task, self.site.name, None, failed))

    def give_back(self, task: Task, due: float = 0) -> None:
        """Return a task to Redis, which hands it out again once it is due."""
        self.state.acks.append(TaskAck(task, self.site.name, due))

    def shortfall(self, now: float) -> int:
        """Return how many tasks to ask Redis for."""
        if self.leaving or self.more_at > now:
            return 0
        size = batch_size(self.gap_s, self.state.options.connections)
        if len(self.buffer) <= size // 2:
            return size
        return min(self.urgent, size) if len(self.buffer) < 2 * size else 0

    def expect(self, task: RequestTask) -> None:
        """Note a new request in Redis, so that one of a higher priority need not wait."""
        self.urgent += bool(self.buffer) and task.rank < self.buffer[-1].task.rank

    def order_by_priority(self) -> None:
        self.buffer = deque(sorted(self.buffer, key=lambda queued: queued.task.rank))

    def verdict_without_request(self, queued: QueuedTask, now: float) -> Verdict | None:
        """Return the verdict on a task that is not to be requested at all, if it is one."""
        task = queued.task
        if task.deaths >= DEATHS_BEFORE_POISON:
            return permanent(Reason.POISON, f"{task.deaths} workers died with this task")
        if queued.refusal:
            return queued.refusal
        if isinstance(task, RequestTask):
            return self.refusal_of_all(now) or queued.origin.refusal_at(now)
        if cut := self.state.admission.machinery_verdict(task, queued.known):
            return cut
        if self.state.capped and task.kind in (Kind.SITEMAP, Kind.SITEMAP_SEARCH):
            return Verdict(Outcome.SKIPPED, detail="max_pages was reached before its turn")
        if (login := self.session.login_for(task.url)) and (refusal := login.verdict_on(task.url)):
            return refusal
        return self.refusal_of_all(now) or queued.origin.refusal_at(now)

    def refusal_of_all(self, now: float) -> Verdict | None:
        if not self.is_exhausted(now):
            return None
        return transient(f"http_{self.site.pace.refused_with}", "the site keeps us out too long")

    def due(self, now: float) -> float:
        """Return when the first task can start, or infinity if it waits for an event instead."""
        if not self.buffer or self.leaving:
            return math.inf
        head, site = self.buffer[0], self.site
        if self.verdict_without_request(head, now):
            return now
        login = self.open and self.session.login_for(head.task.url)
        if (
            head.origin.probing
            or not (head.may_send or head.origin.needs_probe(now))
            or self.open >= self.state.options.connections
            or site.open >= site.connections
            or ((site.unsent or site.subrequests) and self.gap_s)
            or (login and login.sends_one_at_a_time)
        ):
            return math.inf
        return self.not_before(now)

    def not_before(self, now: float) -> float:
        """Return the earliest time for a request that the pace and any outage allow."""
        head = self.buffer[0] if self.buffer else None
        if self.is_exhausted(now) or (head and self.verdict_without_request(head, now)):
            return now
        return max(self.paced_until, self.postponed_until, head.origin.next_probe_at if head else 0)

    def next_work_at(self, now: float) -> float:
        return max(self.not_before(now), 0 if self.buffer else self.more_at)

    def give_back_blocked_tasks(self, now: float) -> None:
        """Give back the tasks of an origin that is down, if they hold up another origin's."""
        down = [origin for origin in self.origins.values() if origin.next_probe_at > now]
        if not down:
            return
        kept = deque(queued for queued in self.buffer if queued.origin not in down)
        if kept or any(o.rules and o not in down for o in self.origins.values()):
            for queued in self.buffer:
                if queued.origin in down:
                    self.give_back(queued.task, queued.origin.next_probe_at)
            self.buffer = kept

    def why_waiting(self, now: float) -> str:
        pace = self.site.pace
        if not self.buffer and self.more_at == math.inf:
            return ""
        if pace.paused_until > now:
            return f"asked us to slow down (HTTP {pace.refused_with})"
        if not self.buffer:
            return "has pages to retry" if now < self.more_at else ""
        if (origin := self.buffer[0].origin).next_probe_at > now:
            return f"is unavailable ({origin.outage_cause or 'no robots.txt yet'})"
        if pace.crawl_delay_s > self.state.interval_s:
            return f"sets Crawl-delay: {pace.crawl_delay_s:g}"
        return f"is paced at {self.state.options.rate:g}/s" if self.state.interval_s else ""

    def is_exhausted(self, now: float) -> bool:
        """Tell whether the site's pause is so long that the tasks should fail instead of wait."""
        pace, state = self.site.pace, self.state
        if state.execution.is_fast and pace.paused_until - now > _LONGEST_WAIT_OF_A_PASS_S:
            return True
        return pace.paused_until > now and pace.should_give_up(
            retries=state.execution.retries, started_at=state.started_at, now=now
        )

    def origin(self, url: str) -> Origin:
        if url not in self.origins:
            self.origins[url] = Origin(url, self.state.robots_agents)
        return self.origins[url]
