"""Brings Redis in line with MongoDB, which is the record, for one execution."""

import logging
from asyncio import to_thread

from crawlerproj.coordinator.building import build_frontier
from crawlerproj.coordinator.closing import close_execution
from crawlerproj.coordinator.leftovers import leftovers
from crawlerproj.coordinator.planning import pass_on_what_is_left
from crawlerproj.frontier.client import Frontier
from crawlerproj.frontier.messages import Phase, Standing
from crawlerproj.model.execution import Execution, State
from crawlerproj.storage.records import Records

logger = logging.getLogger(__name__)


async def reconcile(
    frontier: Frontier, records: Records, worker: str, execution_id: str, *, tell: bool = False
) -> bool:
    """Build, pause, resume, close or drop, as is due. Return whether it wants workers still.

    `tell` logs an ending, for a process that prints no summary.
    """
    standing = await frontier.standing(execution_id)
    execution = await to_thread(records.executions.get, execution_id)
    if execution is None or execution.state.ended:
        await frontier.drop(execution_id)
        return False
    if execution.state is State.PAUSED:
        await frontier.set_paused(execution_id, paused=True)
        return False
    if standing.phase is Phase.PAUSED or execution.state is State.QUEUED:
        await frontier.set_paused(execution_id, paused=False)
    # One start URL may have moved the scope after another's links were dropped. A rebuild
    # offers them again.
    moved_late = standing.revision > 0 and execution.crawler.url_count > 1
    # So it does the spares that were dropped, if the others did not use up the limit.
    lost_spares = standing.spilled and not (standing.capped or standing.hungry)
    if standing.complete and not (moved_late or lost_spares):
        if not execution.is_fast and await _offer_more(frontier, records, execution, standing):
            return True
        standing = await frontier.standing(execution_id)
        if not standing.complete:
            return True
        if await to_thread(close_execution, records, execution, standing):
            await frontier.drop(execution_id)
            if tell and not execution.is_fast:
                name, count = execution.crawler.label, standing.admitted
                logger.info(
                    "Execution %d of %s has ended; tasks: %d.", execution.number, name, count
                )
            return False
    if standing.complete or standing.needs_building:
        await build_frontier(frontier, records, worker, execution, broken=standing.generation)
    return True


async def _offer_more(
    frontier: Frontier, records: Records, execution: Execution, standing: Standing
) -> bool:
    """When the queue has run dry. Return whether anything came of it."""
    if standing.hungry and not standing.capped:
        await pass_on_what_is_left(frontier, records, execution, standing)
    elif tasks := await to_thread(leftovers, records, execution, capped=standing.capped):
        # No worker knows of them yet.
        await frontier.admit(
            "", standing.build, tasks, by_domain=execution.crawler.options.any_site
        )
    else:
        return False
    after = await frontier.standing(execution.id)
    return not after.complete or after.progress != standing.progress
