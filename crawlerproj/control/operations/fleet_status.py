"""Reports what the workers and the unfinished executions are doing."""

import logging
from collections import Counter
from dataclasses import dataclass

from crawlerproj.core.model.environment import program
from crawlerproj.core.model.execution import Execution, Progress, State
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.messages import ExecutionStatus, Overview, WaitingSite
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.periodic_jobs import COORDINATOR

logger = logging.getLogger(__name__)
MOST_LISTED = 100
_SITES_PER_EXECUTION = 5
_SAME_COMMAND = "run the same scrapy command to go on"


@dataclass(frozen=True, slots=True)
class ExecutionView:
    execution: str
    brand: str
    crawler: str
    number: int
    kind: str
    state: State
    done: int
    queued: int
    spider: str | None
    needs_its_spider: bool  # Only its spider can work on it, and that is not running.


@dataclass(frozen=True, slots=True)
class WorkerStatus:
    host: str
    pid: int
    serves: str
    coordinator: bool
    open: int
    slots: int
    sites: int
    state: str


@dataclass(frozen=True, slots=True)
class SiteStatus:
    site: str
    execution: str
    crawler: str
    seconds: float
    why: str


@dataclass(frozen=True, slots=True)
class BrandShare:
    brand: str
    executions: int
    open: int
    share: float  # The brand's share of all open requests, from 0 to 1.


@dataclass(frozen=True, slots=True)
class FleetStatus:
    unfinished: int
    executions: list[ExecutionView]
    workers: list[WorkerStatus]
    waiting: list[SiteStatus]
    brands: list[BrandShare]


def fleet_status(backends: Backends, brand: str | None) -> FleetStatus:
    unfinished, executions = backends.records.executions.oldest_unfinished(brand, MOST_LISTED)
    overview, statuses, waiting = _read_frontier(
        backends, [execution.id for execution in executions]
    )
    names = {execution.id: execution.crawler.name for execution in executions}
    paused = {execution.id for execution in executions if execution.state is State.PAUSED}
    return FleetStatus(
        unfinished,
        [
            ExecutionView(
                e.id,
                e.crawler.brand,
                e.crawler.name,
                e.number,
                "fast" if e.is_fast else "full",
                e.state,
                *(_estimated_counts(s) if s.generation else _counts(backends, e, s)),
                e.crawler.spider.name if e.crawler.spider else None,
                _needs_its_spider(e, overview),
            )
            for e, s in zip(executions, statuses, strict=True)
        ],
        [
            WorkerStatus(
                w.host,
                w.pid,
                f"only {names.get(w.attached, w.attached)}" if w.attached else "all",
                overview.roles.get(COORDINATOR) == w.id,
                w.open,
                w.slots,
                w.sites,
                w.state,
            )
            for w in overview.workers
        ],
        [
            SiteStatus(
                s.site,
                s.execution,
                names[s.execution],
                round(max(s.due - overview.now, 0), 1),
                s.why(overview.now),
            )
            for s in waiting
            if s.execution not in paused
        ],
        [share for share in _shares(backends, overview) if brand in (None, share.brand)],
    )


def _counts(backends: Backends, execution: Execution, status: ExecutionStatus) -> tuple[int, int]:
    """Return how many tasks are done and how many are left, also if the frontier is lost."""
    done = backends.records.rows.total(execution.id)
    known = status.admitted if status.generation else execution.tasks_at_pause
    return done, max(known - done, 0)


def _estimated_counts(status: ExecutionStatus) -> tuple[int, int]:
    """Spare a long list the counting of rows. `open` includes sitemaps, which have no row."""
    queued = min(status.open, status.admitted)
    return status.admitted - queued, queued


def _needs_its_spider(execution: Execution, overview: Overview) -> bool:
    running = any(worker.attached == execution.id for worker in overview.workers)
    return execution.crawler.spider is not None and not running


def _is_served_after_rejoining(execution: Execution, overview: Overview) -> bool:
    serving = {execution.id} if execution.crawler.spider else {execution.id, None}
    alive = {worker.attached for worker in overview.workers}
    return serving.isdisjoint(alive) and not serving.isdisjoint(overview.rejoining)


def _shares(backends: Backends, overview: Overview) -> list[BrandShare]:
    brands, requests = backends.records.executions.brands_of_unfinished(), Counter[str]()
    for worker in overview.workers:
        for execution in worker.open_by_execution.keys() & brands.keys():
            requests[brands[execution]] += worker.open_by_execution[execution]
    return [
        BrandShare(brand, count, requests[brand], requests[brand] / (requests.total() or 1))
        for brand, count in sorted(Counter(brands.values()).items())
    ]


def progress_from_redis(
    backends: Backends, execution: Execution, *, advise: bool = True
) -> Progress:
    overview, (status,), waiting = _read_frontier(backends, [execution.id])
    why, advice = waiting[0].describe(overview.now) if waiting else None, None
    if execution.state is State.PAUSED:
        why, advice = "it is paused", f"`{program()} resume {execution.crawler.reference}` goes on"
        if execution.crawler.spider:
            advice = _SAME_COMMAND
    elif _is_served_after_rejoining(execution, overview):
        why = "its workers are reconnecting to Redis"
    elif _needs_its_spider(execution, overview):
        why, advice = "its spider is not running", _SAME_COMMAND
    elif not any(worker.attached in (None, execution.id) for worker in overview.workers):
        why, advice = "no worker is alive", f"`{program()} worker` starts one"
    if advise and advice:
        why = f"{why}; {advice}"
    failed = status.failed
    if not status.generation:
        failed = backends.records.rows.total(execution.id, outcome=Outcome.FAILED)
    return Progress(*_counts(backends, execution, status), failed, why)


def warn_if_no_worker(backends: Backends, consequence: str) -> None:
    overview = backends.with_frontier(lambda frontier: frontier.overview())
    if all(worker.attached for worker in overview.workers) and None not in overview.rejoining:
        logger.warning(
            "No worker is alive, so %s until you start one: %s worker", consequence, program()
        )


def _read_frontier(
    backends: Backends, executions: list[str]
) -> tuple[Overview, list[ExecutionStatus], list[WaitingSite]]:
    async def read(frontier: Frontier) -> tuple[Overview, list[ExecutionStatus], list[WaitingSite]]:
        overview = await frontier.overview()
        leased = [
            s for worker in overview.workers for s in worker.waiting if s.execution in executions
        ]
        unleased = await frontier.waiting_sites(executions, _SITES_PER_EXECUTION)
        return overview, await frontier.statuses(executions), leased + unleased

    return backends.with_frontier(read)
