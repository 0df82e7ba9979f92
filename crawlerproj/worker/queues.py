"""A leased site, and each execution's buffer of tasks there."""

from __future__ import annotations

import asyncio
import json
import math
from collections import deque
from dataclasses import asdict, dataclass, field

from crawlerproj.core.model.outcome import Outcome, Reason, Verdict, permanent, transient
from crawlerproj.core.model.page import Page
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.leasing import batch_size
from crawlerproj.core.policy.logins import Challenges, FormSession
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.pace import Pace
from crawlerproj.core.policy.retry_rules import DEATHS_BEFORE_POISON, DEATHS_BEFORE_SUSPECT
from crawlerproj.core.policy.traps import trap_ahead
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.stores.frontier.messages import TaskAck
from crawlerproj.worker.run import Run
from crawlerproj.worker.site_session import CookieLog

_PATIENCE_OF_A_PASS_S = 10  # A later one tries again.


@dataclass(slots=True, eq=False)
class Site:
    name: str
    pace: Pace
    leased_at: float
    lanes: list[Lane] = field(default_factory=list)
    interval_s: float = 0
    connections: int = 1
    open: int = 0
    unsent: set[object] = field(default_factory=set)  # Handed to Scrapy, not yet in the pace.
    errands_waiting: int = 0
    requests: int = 0
    wanted: bool = False
    ending: bool = False
    pace_unsaved: bool = False
    timer: asyncio.TimerHandle | None = None

    def update_limits(self) -> None:
        """The site's total never exceeds the highest values among its executions."""
        if self.lanes:
            self.interval_s = min(lane.run.interval_s for lane in self.lanes)
            self.connections = max(lane.run.options.connections for lane in self.lanes)
        delays = [o.crawl_delay_s for lane in self.lanes for o in lane.origins.values() if o.rules]
        if delays:
            self.pace.crawl_delay_s = max(delays)


@dataclass(slots=True, eq=False)
class Queued:
    task: Task
    origin: Origin
    known: Page | None
    cleared: bool  # False for a task that may kill workers, until Redis knows that it is next.
    trap: Verdict | None = None
    in_flight: bool = False
    logins_caused: int = 0
    sent_again: bool = False


class Lane:
    def __init__(self, run: Run, site: Site, handover_state: str) -> None:
        self.run = run
        self.site = site
        self.origins = run.origins_of(site.name)
        self.buffer: deque[Queued] = deque()
        self.more_at = 0.0  # When Redis has another task for it.
        passed_on = json.loads(handover_state or "{}")
        self.last_start: float = passed_on.get("last_start", 0)
        self.turn_at_its_address = 0.0
        self.open = 0
        self.active = 0  # Visits not concluded; each stays so a little longer than it is open.
        self.leaving = False
        for url, (failed_probes, next_probe_at) in passed_on.get("down", {}).items():
            origin = self._origin(url)
            origin.failed_probes, origin.next_probe_at = failed_probes, next_probe_at
            origin.trusted_until = 0
        self.cookie_log: CookieLog = {}
        for url, value in passed_on.get("cookies", ()):
            run.cookies.accept(url, [value], self.cookie_log)
        self._login: Challenges | FormSession | None = None
        if auth := run.options.auth:
            self._login = (FormSession if auth.is_form else Challenges)(
                **passed_on.get("login", {})
            )

    @property
    def handover_state(self) -> str:
        down = {
            u: (o.failed_probes, o.next_probe_at)
            for u, o in self.origins.items()
            if o.failed_probes
        }
        handover_state = {
            "down": down,
            "last_start": self.run.interval_s and self.last_start,
            "cookies": list(self.cookie_log.values()),
            "login": self._login and asdict(self._login),
        }
        return (
            json.dumps({k: v for k, v in handover_state.items() if v})
            if any(handover_state.values())
            else ""
        )

    def login_for(self, url: str) -> Challenges | FormSession | None:
        return self._login if self._login and url in self.run.own_origins else None

    @property
    def paced_until(self) -> float:
        own_turn = self.last_start + self.run.interval_s
        return max(self.site.pace.next_start(self.site.interval_s), own_turn)

    @property
    def gap_s(self) -> float:
        return self.site.pace.gap_s(self.run.interval_s)

    @property
    def room(self) -> int:
        """How many requests a ready lane could start at once."""
        if self.gap_s:
            return 1
        free = min(self.run.options.connections - self.open, self.site.connections - self.site.open)
        return max(1, min(free, len(self.buffer)))

    def add(self, task: Task, known: Page | None) -> None:
        origin = self._origin(origin_of(task.url))
        trap = trap_ahead(task) if self.run.options.cut_traps else None
        self.buffer.append(Queued(task, origin, known, task.deaths < DEATHS_BEFORE_SUSPECT, trap))

    def settle(self, task: Task, due: float | None, *, failed: bool = False) -> None:
        self.run.acks.append(TaskAck(task, self.site.name, due, failed))

    def shortfall(self, now: float) -> int:
        """How many tasks to ask Redis for."""
        if self.leaving or self.more_at > now:
            return 0
        size = batch_size(self.gap_s, self.run.options.connections)
        return size if len(self.buffer) <= size // 2 else 0

    def foregone(self, queued: Queued, now: float) -> Verdict | None:
        """The verdict on a task that is to get no request."""
        if queued.task.deaths >= DEATHS_BEFORE_POISON:
            return permanent(Reason.POISON, f"{queued.task.deaths} workers died with this task")
        if queued.trap:
            return queued.trap
        if self.run.capped and not queued.task.is_page:
            return Verdict(Outcome.SKIPPED, detail="max_pages was reached before its turn")
        if (login := self.login_for(queued.task.url)) and (
            refusal := login.verdict_on(queued.task.url)
        ):
            return refusal
        if self.is_exhausted(now):
            return transient(
                f"http_{self.site.pace.refused_with}", "the site keeps us out too long"
            )
        return queued.origin.refusal_at(now)

    def due(self, now: float) -> float:
        """When its first task can start; infinity if that hangs on an event, not on time."""
        if not self.buffer or self.leaving:
            return math.inf
        head, site = self.buffer[0], self.site
        if self.foregone(head, now):
            return now
        if (
            head.origin.probing
            or not (head.cleared or head.origin.needs_probe(now))
            or self.open >= self.run.options.connections
            or site.open >= site.connections
            or ((site.unsent or site.errands_waiting) and self.gap_s)
            or (self.open and (login := self.login_for(head.task.url)) and login.needs_care)
        ):
            return math.inf
        return self.not_before(now)

    def not_before(self, now: float) -> float:
        """The earliest that the pace and any outage allow."""
        if self.is_exhausted(now) or (self.buffer and self.foregone(self.buffer[0], now)):
            return now
        paced = max(self.paced_until, self.turn_at_its_address)
        return max(paced, self.buffer[0].origin.next_probe_at) if self.buffer else paced

    def next_work_at(self, now: float) -> float:
        return max(self.not_before(now), 0 if self.buffer else self.more_at)

    def sidestep_outages(self, now: float) -> None:
        """Set aside the tasks of an origin that is down, if they hold up another origin's."""
        down = [origin for origin in self.origins.values() if origin.next_probe_at > now]
        if not down:
            return
        kept = deque(queued for queued in self.buffer if queued.origin not in down)
        if kept or any(o.rules and o not in down for o in self.origins.values()):
            for queued in self.buffer:
                if queued.origin in down:
                    self.settle(queued.task, queued.origin.next_probe_at)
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
            return f"is unavailable ({origin.trouble or 'no robots.txt yet'})"
        if pace.crawl_delay_s > self.run.interval_s:
            return f"sets Crawl-delay: {pace.crawl_delay_s:g}"
        return f"is paced at {self.run.options.rate:g}/s" if self.run.interval_s else ""

    def is_exhausted(self, now: float) -> bool:
        pace, run = self.site.pace, self.run
        if run.execution.is_fast and pace.paused_until - now > _PATIENCE_OF_A_PASS_S:
            return True
        return pace.paused_until > now and pace.exhausts(
            retries=run.execution.retries, started_at=run.started_at, now=now
        )

    def _origin(self, url: str) -> Origin:
        if url not in self.origins:
            self.origins[url] = Origin(url)
        return self.origins[url]
