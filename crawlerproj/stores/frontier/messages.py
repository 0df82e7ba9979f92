"""The messages between a worker and the frontier. Times are seconds on Redis's clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

from crawlerproj.core.model.task import Kind, RequestTask, Task, priority_at
from crawlerproj.core.policy.pace import Pace
from crawlerproj.core.policy.urls import origin_of, target_of
from crawlerproj.stores.trail_field import decode_trail, encode_trail


class Build(NamedTuple):
    """One generation of an execution's frontier."""

    execution: str
    generation: int


class Phase(StrEnum):
    MISSING = "missing"
    BUILDING = "building"
    BROKEN = "broken"  # Some of the frontier's keys are gone.
    PAUSED = "paused"
    ATTACHED = "attached"  # The execution is running, but the worker that asks may not serve it.
    RUNNING = "running"


@dataclass(frozen=True, slots=True)
class ExecutionStatus:
    execution: str
    phase: Phase
    generation: int = 0
    brand: str = ""
    created_at: float = 0
    served_at: float = 0
    first_run: bool = False
    admitted: int = 0
    open: int = 0  # Tasks that are admitted and not yet acknowledged.
    held: int = 0  # Open tasks that workers have taken.
    failed: int = 0
    resumptions: int = 0
    revision: int = 0  # How often the scope has moved in this generation.
    capped: bool = False
    needs_spider: bool = False  # Only a process of the user's own spider can serve it.
    sites_over_budget: int = (
        0  # How many sites have deferred tasks, which their budget had no room for.
    )
    deferred_dropped: bool = False  # Whether Redis dropped some deferred tasks for lack of room.
    attached: int = 0
    attached_and_alive: int = 0
    due_sites: int = 0
    next_site: str | None = None
    next_due: float = 0
    note: str | None = None

    @classmethod
    def parse(cls, reply: dict[str, Any]) -> Self:
        return cls(
            phase=Phase(reply.pop("phase")),
            created_at=reply.pop("created", 0) / 1000,
            served_at=reply.pop("served", 0) / 1000,
            next_due=reply.pop("next_due", 0) / 1000,
            **reply,
        )

    @property
    def build(self) -> Build:
        return Build(self.execution, self.generation)

    @property
    def progress(self) -> tuple[object, ...]:
        return self.generation, self.admitted, self.capped, self.sites_over_budget

    @property
    def needs_building(self) -> bool:
        return self.phase in (Phase.MISSING, Phase.BROKEN)

    @property
    def complete(self) -> bool:
        return self.phase in (Phase.RUNNING, Phase.ATTACHED, Phase.PAUSED) and self.open == 0


class Survey(NamedTuple):
    statuses: list[ExecutionStatus]
    inbox: list[tuple[str, str]]  # (execution, site): new work on a site that this worker leases.
    wanted: list[str]


class HeartbeatReply(NamedTuple):
    alive: bool
    now: float
    dead: list[str]
    roles: list[str]


_NOTES = {
    "leased": "is leased to another process",
    "pace": "has to be asked more slowly",
    "rebuilt": "is resting after a rebuild of the queue",
}


class WaitingSite(NamedTuple):
    execution: str
    site: str
    due: float
    note: str

    def why(self, now: float) -> str:
        if self.due < now - 1 or not self.note:
            return "has no worker with a free slot yet"
        return _NOTES.get(self.note, self.note)

    def describe(self, now: float) -> str:
        wait_s = self.due - now
        return f"{self.site} {self.why(now)}" + (
            f", {math.ceil(wait_s)} s to go" if wait_s > 1 else ""
        )


@dataclass(frozen=True, slots=True)
class WorkerReport:
    host: str
    pid: int
    attached: str | None
    slots: int
    open: int
    sites: int
    state: str
    waiting: list[WaitingSite]
    id: str = ""
    open_by_execution: dict[str, int] = field(default_factory=dict)


class Overview(NamedTuple):
    now: float
    workers: list[WorkerReport]
    roles: dict[str, str]
    due_sites: int  # Sites that are due and wait for a standing worker.
    scaling_state: str
    ready: set[str]  # The ids of the workers that neither drain nor wait for a store.
    # For each worker that is expected back after a failover, the one execution that it serves.
    rejoining: list[str | None]


class LeaseRequest(NamedTuple):
    build: Build
    sites: int
    named_sites: list[str]
    needed_sites: Sequence[str] = ()  # This process has requests for them that are no tasks.


class OpenedQueue(NamedTuple):
    execution: str
    site: str
    pace: Pace
    handover_state: str


class Taken(NamedTuple):
    tasks: list[Task]
    scope_revision: int
    more_at: float = math.inf


class TaskAck(NamedTuple):
    task: Task
    site: str
    due: float | None  # When to retry the task; None if it is recorded.
    failed: bool = False


class ClosedQueue(NamedTuple):
    build: Build
    site: str
    not_before: float
    handover_state: str
    note: str


class SavedSite(NamedTuple):
    site: str
    pace: Pace
    due: float
    # 0 keeps the lease. Any other value ends the lease, and keeps the pace for that long.
    keep_s: float


_FLAGS = {
    Kind.PAGE: "-",
    Kind.IMAGE: "i",
    Kind.SITEMAP: "s",
    Kind.SITEMAP_SEARCH: "?",
    Kind.PROBE: "p",
    Kind.REQUEST: "r",
    Kind.MESSAGE: "m",
}
_KINDS = {flag: kind for kind, flag in _FLAGS.items()}


def pack_task(task: Task) -> str:
    """Encode the task's fields, except for its rank, attempts and deaths.

    Spaces can separate the fields because a normalized URL has none.
    """
    if isinstance(task, RequestTask):  # The rest of it is in MongoDB.
        return f"-{_FLAGS[task.kind]} {task.url} {task.key}"
    cookie = "2" if task.second_visit else "c" if task.cookie_set else "-"
    found_on = task.found_on or "-"
    if task.depth and found_on.startswith(origin_of(task.url) + "/"):
        found_on = target_of(found_on)
    marks = cookie + _FLAGS[task.kind] + encode_trail(task.trap_state, task.alt)
    return " ".join((marks, task.url, found_on, *task.chain))


def unpack_task(entry: str) -> Task:
    depth, history, deaths, marks, url, found_on, *chain = entry.split(" ")
    attempts, comma, failures = history.partition(",")
    if (kind := _KINDS[marks[1]]) in (Kind.REQUEST, Kind.MESSAGE):
        task = RequestTask(url, kind=kind, key=found_on, priority=priority_at(int(depth)))
        task.attempts, task.deaths, task.failures = int(attempts), int(deaths), comma + failures
        return task
    if found_on[0] == "/":
        found_on = origin_of(url) + found_on
    trap_state, alt = decode_trail(marks[2:])
    return Task(
        url,
        int(depth),
        None if found_on == "-" else found_on,
        tuple(chain),
        cookie_set=marks[0] != "-",
        second_visit=marks[0] == "2",
        attempts=int(attempts),
        deaths=int(deaths),
        kind=kind,
        trap_state=trap_state,
        alt=alt,
        failures=comma + failures,
    )
