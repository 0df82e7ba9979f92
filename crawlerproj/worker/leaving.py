"""Decides what becomes of an attached execution when its process leaves."""

import asyncio
import contextlib
import time

from crawlerproj.control.coordinator.closing import end_execution
from crawlerproj.core.model.execution import State
from crawlerproj.stores.frontier.redis_frontier import Frontier, FrontierLost
from crawlerproj.stores.records.mongo_records import Records

FINISHED = "finished"
# After these of Scrapy's reasons for closing, the same command is meant to go on with the work.
INTERRUPTIONS = frozenset({"shutdown", "memusage_exceeded"})
_WAIT_FOR_OTHERS_S = 3  # A process that was just killed counts as alive for two seconds.


async def pause_if_last(frontier: Frontier, records: Records, execution: str) -> None:
    """Pause an interrupted execution, unless another process is still attached to it."""
    with contextlib.suppress(FrontierLost):
        if (await frontier.status(execution)).attached_and_alive:
            return
    unfinished = [State.QUEUED, State.RUNNING]
    await asyncio.to_thread(records.executions.move, execution, State.PAUSED, only_from=unfinished)
    await frontier.set_paused(execution, paused=True)


async def end_if_last(frontier: Frontier, records: Records, execution: str) -> None:
    """End the execution of a spider that has run out of requests.

    Another process of that spider may yet make more, and then it is left to end the execution.
    """
    deadline = time.monotonic() + _WAIT_FOR_OTHERS_S
    while (status := await frontier.status(execution)).attached_and_alive:
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(0.05)
    if status.complete:
        await end_now(frontier, records, execution, None)
    elif status.generation:
        await pause_if_last(frontier, records, execution)


async def end_now(
    frontier: Frontier, records: Records, execution_id: str, reason: str | None
) -> None:
    execution = await asyncio.to_thread(records.executions.get, execution_id)
    if execution and not execution.state.ended:
        status = await frontier.status(execution_id)
        await asyncio.to_thread(end_execution, records, execution, status, reason)
        await frontier.drop(execution_id)
