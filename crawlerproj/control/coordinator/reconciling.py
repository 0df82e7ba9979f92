"""Brings Redis in line with MongoDB, which is the record, for one execution."""

import logging
from asyncio import to_thread
from collections.abc import Callable, Sequence
from functools import partial

from crawlerproj.control.coordinator.building import build_frontier
from crawlerproj.control.coordinator.closing import close_execution
from crawlerproj.control.coordinator.final_tasks import final_tasks
from crawlerproj.control.coordinator.site_budgets import share_unused_budget
from crawlerproj.control.coordinator.spider_requests import unrecorded_requests
from crawlerproj.control.coordinator.verifying import probes, second_visits
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.task import Task
from crawlerproj.stores.frontier.messages import ExecutionStatus, Phase
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.records.mongo_records import Records

logger = logging.getLogger(__name__)


async def reconcile(
    frontier: Frontier, records: Records, worker: str, execution_id: str, *, log_end: bool = False
) -> bool:
    """Build, pause, resume, close or drop an execution's frontier, as its state requires.

    Return whether the execution still needs workers. With `log_end`, its end is logged, for a
    process that prints no summary.
    """
    status = await frontier.status(execution_id)
    execution = await to_thread(records.executions.get, execution_id)
    if execution is None or execution.state.ended:
        await frontier.drop(execution_id)
        return False
    if execution.state is State.PAUSED:
        await frontier.set_paused(execution_id, paused=True)
        await to_thread(records.executions.keep_task_count, execution_id, status.admitted)
        return False
    if status.phase is Phase.PAUSED or execution.state is State.QUEUED:
        await frontier.set_paused(execution_id, paused=False)
    if status.complete and not execution.crawler.has_strategy:
        return True  # Only the spider's process knows whether more requests will come.
    # One start URL's redirect may have widened the scope after another start URL's links were
    # dropped as out of scope. A rebuild offers those links again.
    moved_late = status.revision > 0 and execution.crawler.url_count > 1
    # A rebuild also restores deferred tasks that Redis dropped for lack of room. It is not needed
    # if the task limit is reached, or while other deferred tasks remain.
    lost_deferred_tasks = status.deferred_dropped and not (
        status.capped or status.sites_over_budget
    )
    if status.complete and not (moved_late or lost_deferred_tasks):
        if await _offer_more(frontier, records, execution, status):
            return True
        status = await frontier.status(execution_id)
        if not status.complete:
            return True
        if await to_thread(close_execution, records, execution, status):
            await frontier.drop(execution_id)
            if log_end and not execution.is_fast:
                name, count = execution.crawler.label, status.admitted
                logger.info(
                    "Execution %d of %s has ended; tasks: %d.", execution.number, name, count
                )
            return False
    if status.complete or status.needs_building:
        await build_frontier(frontier, records, worker, execution, broken=status.generation)
    return True


async def _offer_more(
    frontier: Frontier, records: Records, execution: Execution, status: ExecutionStatus
) -> bool:
    """Queue deferred or final tasks once the frontier is empty. Return whether that changed it."""

    async def has_changed() -> bool:
        after = await frontier.status(execution.id)
        return not after.complete or after.progress != status.progress

    stages: list[Callable[[Records, Execution], Sequence[Task]]] = [probes, second_visits]
    if not execution.is_fast and status.sites_over_budget and not status.capped:
        await share_unused_budget(frontier, records, execution, status)
        if await has_changed():
            return True
    elif not execution.is_fast:
        stages.insert(0, partial(final_tasks, capped=status.capped))
    if execution.crawler.spider:
        stages.insert(0, unrecorded_requests)
    by_domain = execution.crawler.options.any_site
    for stage in stages:
        if tasks := await to_thread(stage, records, execution):
            # The worker id is empty because no worker knows of these tasks yet.
            await frontier.admit("", status.build, tasks, by_domain=by_domain)
            if await has_changed():
                return True
    return False
