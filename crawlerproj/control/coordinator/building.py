"""Builds a frontier from the record. Starting and rebuilding are this one operation."""

import logging
from asyncio import to_thread

from crawlerproj.control.coordinator.fast_passes import seeds_of_a_pass
from crawlerproj.control.coordinator.site_budgets import plan_for, planned_seeds
from crawlerproj.control.coordinator.spider_requests import split_requests
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.admission import Admission
from crawlerproj.core.policy.leasing import HOLD_AFTER_REBUILD_S
from crawlerproj.stores.admitting import offer, save_scope_moves
from crawlerproj.stores.frontier.messages import Build
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.scopes import load_admission

logger = logging.getLogger(__name__)
_PAGES_AT_ONCE = 500


async def build_frontier(
    frontier: Frontier, records: Records, worker: str, execution: Execution, *, broken: int = 0
) -> None:
    """Build the frontier, unless another worker is at it. `broken` is a generation to replace."""
    if not await frontier.claim_build(worker, execution.id, broken=broken):
        return
    generation = await to_thread(records.executions.next_generation, execution.id)
    if generation is None:
        await frontier.drop(execution.id)
        return
    counts = (await to_thread(records.rows.count, execution.id)).counts
    plan = (
        await to_thread(plan_for, records, execution.crawler)
        if execution.shares_its_tasks
        else None
    )
    if not await frontier.begin_build(
        worker, execution, generation, failed=counts[Outcome.FAILED], plan=plan
    ):
        return
    if generation > 1:
        logger.info("Rebuilding the queue of %s from MongoDB.", execution.crawler.name)
    build = Build(execution.id, generation)
    admission, urls = await to_thread(load_admission, records, execution)
    recorded = await to_thread(records.rows.recorded_tasks, execution.id)
    first_visits = [Task(task.url, task.depth) for task in recorded if task.second_visit]
    by_domain = execution.crawler.options.any_site
    if plan:
        await frontier.allow(build, {job.site: job.budget for job in plan.jobs})
    done_requests, open_requests = await to_thread(split_requests, records, execution)
    done = [*recorded, *first_visits, *done_requests]
    await frontier.mark_recorded(build, done, by_domain=by_domain)
    if execution.is_fast:
        seeds = await to_thread(seeds_of_a_pass, records, execution, admission.scope)
    else:
        seeds = await to_thread(admission.starts, urls)
    if plan:
        seeds = await to_thread(planned_seeds, records, execution, plan, seeds)
    await frontier.admit(worker, build, [*seeds, *open_requests], by_domain=by_domain)

    recorded.sort(key=lambda task: task.depth)  # Then max_pages cuts off the deepest.
    for start in range(0, len(recorded), _PAGES_AT_ONCE):
        batch = recorded[start : start + _PAGES_AT_ONCE]
        onward = await to_thread(_tasks_after, records, execution, admission, batch)
        await save_scope_moves(records, execution.id, admission)
        await offer(frontier, records, worker, execution, build, onward)

    if not await frontier.has_restored_paces():
        await frontier.restore_paces(await to_thread(records.site_waits.current))
    # A pause that came before the build was claimed found no frontier to stop.
    latest = await to_thread(records.executions.get, execution.id)
    if latest and latest.state is State.PAUSED:
        await frontier.set_paused(execution.id, paused=True)
    await frontier.finish_build(build, hold_s=HOLD_AFTER_REBUILD_S if generation > 1 else 0)


def _tasks_after(
    records: Records, execution: Execution, admission: Admission, recorded: list[Task]
) -> list[Task]:
    crawler = execution.crawler.id
    pages = records.pages.find([(crawler, task.url) for task in recorded])
    return [
        onward
        for task in recorded
        if (page := pages.get((crawler, task.url)))
        for onward in admission.tasks_after(page.reached(task.depth, page.row.found_on))
    ]
