"""Finds executions that need reconciling but that no worker would notice.

Their frontier is lost, complete or wrongly paused, or is left over from an ended execution.
"""

from asyncio import to_thread

from crawlerproj.core.model.execution import State
from crawlerproj.stores.frontier.messages import ExecutionStatus, Phase
from crawlerproj.stores.periodic_jobs import COORDINATOR, JobContext

_AT_ONCE = 200


class Sweep:
    role = COORDINATOR
    every_s = 2.0

    def __init__(self) -> None:
        self._after = ""

    async def step(self, context: JobContext) -> bool:
        executions = context.backends.records.executions
        states, self._after = await to_thread(executions.unfinished, self._after, _AT_ONCE)
        for status in await context.frontier.statuses(list(states)):
            if status.needs_spider and not status.attached:
                # Its process has died, and no worker can take over.
                await to_thread(executions.pause_unless_reserved, status.execution)
            if _needs_reconciling(status, states[status.execution]):
                context.reconcile_soon(status.execution, status.brand)
        if self._after:
            return True
        if sample := await context.frontier.some_executions(_AT_ONCE):
            for ended in set(sample) - await to_thread(executions.unfinished_among, sample):
                context.reconcile_soon(ended, "")
        return False


def _needs_reconciling(status: ExecutionStatus, state: State) -> bool:
    if state is State.PAUSED:
        return status.phase in (Phase.RUNNING, Phase.ATTACHED)
    return status.needs_building or status.complete or status.phase is Phase.PAUSED
