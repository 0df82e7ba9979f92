"""Starting, pausing, resuming and cancelling executions."""

import asyncio
import contextlib
import logging
import secrets

from crawlerproj.control.coordinator.reconciling import reconcile
from crawlerproj.control.coordinator.starting import Start, check_needs_no_spider, start_execution
from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.redis_frontier import Frontier, FrontierFull, FrontierLost

logger = logging.getLogger(__name__)
_BUILD_LEASE_S = 60


def queue_for_workers(backends: Backends, crawler: Crawler, *, job: str | None = None) -> Start:
    started = start_execution(backends, crawler, attached=False, scrapyd_job=job)
    _reconcile_now(backends, started.execution)
    return started


def pause(backends: Backends, crawler: Crawler) -> bool:
    """Pause the latest execution, or else the fast passes after it.

    Like `resume` and `cancel`, return whether that changed anything.
    """
    paused = _move(backends, crawler, State.PAUSED, only_from=[State.QUEUED, State.RUNNING])
    return paused or _stop_fast_passes(backends, crawler)


def resume(backends: Backends, crawler: Crawler) -> bool:
    execution = find_execution(backends, crawler)
    if execution.passes_stopped:
        return backends.records.executions.set_passes_stopped(execution.id, stopped=False)
    if execution.state is State.PAUSED:
        check_needs_no_spider(execution.crawler)
    return _move(backends, crawler, State.QUEUED, only_from=[State.PAUSED])


def cancel(backends: Backends, crawler: Crawler) -> bool:
    """End the latest execution, and stop the fast passes that would follow it."""
    cancelled = cancel_execution(backends, crawler)
    return _stop_fast_passes(backends, crawler) or cancelled


def cancel_execution(backends: Backends, crawler: Crawler) -> bool:
    execution = find_execution(backends, crawler)
    if execution.state.ended:
        return False
    _end(backends, execution)
    return True


def _stop_fast_passes(backends: Backends, crawler: Crawler) -> bool:
    executions, full = backends.records.executions, find_execution(backends, crawler)
    if not (crawler.options.fast_crawl and full.state.ended):
        return False
    changed = executions.set_passes_stopped(full.id, stopped=True)
    if (running := executions.unfinished_of(crawler)) and running.is_fast:
        _end(backends, running)
        backends.records.revisits.give_back(running)
    return changed


def _end(backends: Backends, execution: Execution) -> None:
    backends.records.executions.end(execution.id, State.CANCELLED)
    _reconcile_now(backends, execution)


def _move(backends: Backends, crawler: Crawler, to: State, *, only_from: list[State]) -> bool:
    execution = find_execution(backends, crawler)
    moved = backends.records.executions.move(execution.id, to, only_from=only_from)
    if moved:
        _reconcile_now(backends, execution)
    return moved


def _reconcile_now(backends: Backends, execution: Execution) -> None:
    """Reconcile the execution's frontier with the change that MongoDB already has.

    The process that submits an execution builds its frontier, so that nobody waits behind another
    execution's build. If Redis fails here, the coordinator reconciles it later.
    """
    builder = f"builder-{secrets.token_hex(4)}"

    async def tell(frontier: Frontier) -> None:
        await frontier.heartbeat(builder, _BUILD_LEASE_S, joining=True, attached=builder)
        try:
            await reconcile(frontier, backends.records, builder, execution.id)
        finally:
            await asyncio.shield(frontier.retire(builder, leaving=True))

    try:
        with contextlib.suppress(FrontierLost):
            backends.with_frontier(tell)
    except FrontierFull as error:
        logger.warning("%s. The execution starts when there is room.", error)
