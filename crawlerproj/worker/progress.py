"""Describes the progress of an attached worker's execution, for the display."""

from itertools import islice

from crawlerproj.core.model.execution import Progress
from crawlerproj.stores.frontier.messages import ExecutionStatus, WaitingSite
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.worker import Worker


def progress_of(worker: Worker, failed_here: int) -> Progress:
    status = worker.state.attached_status
    if status is None or worker.session is None or not status.generation:
        return Progress(waiting=worker.outages.message or "preparing the queue")
    dispatcher = worker.session.dispatcher
    queued = max(status.open - sum(state.unflushed for state in dispatcher.executions.values()), 0)
    return Progress(
        max(status.admitted - queued, 0),
        queued,
        max(status.failed, failed_here),
        _why_waiting(worker, dispatcher, status),
    )


def _why_waiting(worker: Worker, dispatcher: Dispatcher, status: ExecutionStatus) -> str | None:
    now = worker.clock.now()
    if worker.outages.message:
        return worker.outages.message
    if worker.state.draining:
        return f"{dispatcher.open} open requests"
    if worker.sink.full:
        return "storing pages"
    for queue in islice(dispatcher.queues(), 20):
        if note := queue.why_waiting(now):
            return WaitingSite(
                "", queue.site.name, max(queue.next_work_at(now), now), note
            ).describe(now)
    if dispatcher.sites:
        return None
    if status.next_site and status.note:
        return WaitingSite("", status.next_site, status.next_due, status.note).describe(now)
    if status.held and status.attached > 1:
        return "another process holds the remaining tasks; a dead one's come back within seconds"
    return None
