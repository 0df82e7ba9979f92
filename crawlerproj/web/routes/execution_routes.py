"""The routes that start, watch, pause, resume and cancel executions."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import Depends, Path, Response

from crawlerproj.control.operations import execution_lifecycle
from crawlerproj.control.operations.fleet_status import progress_from_redis
from crawlerproj.control.operations.live_figures import crawler_status, recent_summary, timeline
from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.control.operations.plan_preview import analyse_last_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.stores.backends import Backends
from crawlerproj.web.authentication import HEAVY, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json, Refused
from crawlerproj.web.paging import Paged
from crawlerproj.web.response_models import CrawlerStatus, Listing, LiveSummary, Summary

routes = router("executions")


def _execution(
    backends: Stores,
    crawler: OwnCrawler,
    id: Annotated[str, Path(description="An id, a number or `latest`.", max_length=64)],
) -> Execution:
    return find_execution(backends, crawler, None if id == "latest" else id)


NamedExecution = Annotated[Execution, Depends(_execution)]


@routes.post("/executions", status_code=202, response_model=Summary, dependencies=[HEAVY])
def start_execution(backends: Stores, crawler: OwnCrawler) -> Response:
    """Queue an execution for the workers, or resume the unfinished one."""
    analyse_last_execution(backends, crawler)
    started = execution_lifecycle.queue_for_workers(backends, crawler)
    return Json(_summary_now(backends, started.execution), 202)


@routes.get("/status", response_model=CrawlerStatus)
def get_status(backends: Stores, crawler: OwnCrawler) -> Response:
    """The latest execution and the next run, without the crawler's keys."""
    return Json(crawler_status(backends, crawler))


@routes.get("/executions", response_model=Listing[Summary])
def list_executions(
    backends: Stores, crawler: OwnCrawler, pager: Paged, kind: Literal["full", "fast"] = "full"
) -> Response:
    """Newest first."""
    records = backends.records
    found = records.executions.newest(crawler, kind, before=pager.after, most=pager.wanted)
    return pager.page(found, lambda e: e.serial, lambda e: recent_summary(backends, e))


@routes.get("/executions/{id}", response_model=LiveSummary)
def get_execution(backends: Stores, execution: NamedExecution) -> Response:
    """The summary, how it is getting on, and how many tasks were recorded when."""
    progress = None
    if not execution.state.ended:
        progress = asdict(progress_from_redis(backends, execution, advise=False))
    live = {"progress": progress, "timeline": timeline(backends, execution)}
    return Json(recent_summary(backends, execution) | live)


@routes.post("/executions/{id}/pause", response_model=Summary)
def pause(backends: Stores, crawler: OwnCrawler, execution: NamedExecution) -> Response:
    """Stop fetching until it is resumed. After its end, this stops the fast passes."""
    return _change_state(backends, crawler, execution, execution_lifecycle.pause, [State.PAUSED])


@routes.post("/executions/{id}/resume", response_model=Summary)
def resume(backends: Stores, crawler: OwnCrawler, execution: NamedExecution) -> Response:
    """Let the workers go on with a paused execution, or with its fast passes."""
    return _change_state(
        backends, crawler, execution, execution_lifecycle.resume, [State.QUEUED, State.RUNNING]
    )


@routes.post("/executions/{id}/cancel", response_model=Summary)
def cancel(backends: Stores, crawler: OwnCrawler, execution: NamedExecution) -> Response:
    """End it and its fast passes. What it stored stays. If it had ended, `state` says how."""
    return _change_state(backends, crawler, execution, execution_lifecycle.cancel, list(State))


def _change_state(
    backends: Backends,
    crawler: Crawler,
    execution: Execution,
    action: Callable[[Backends, Crawler], bool],
    goals: list[State],
) -> Response:
    if execution.is_fast:
        raise Refused(409, "only the latest full execution can be paused, resumed or cancelled")
    # An action applies to the latest execution, and every earlier one has ended.
    is_latest = find_execution(backends, crawler).id == execution.id
    changed = is_latest and action(backends, crawler)
    summary = _summary_now(backends, execution)
    steers_passes = is_latest and crawler.options.fast_crawl
    if not (changed or steers_passes or summary["state"] in goals):
        raise Refused(409, f"execution {execution.number} has ended as {summary['state']}")
    return Json(summary)


def _summary_now(backends: Backends, execution: Execution) -> dict[str, object]:
    return recent_summary(backends, backends.records.executions.get(execution.id) or execution)
