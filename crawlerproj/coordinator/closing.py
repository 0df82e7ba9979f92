"""Ends an execution that has nothing open."""

from dataclasses import replace

from crawlerproj.coordinator.removing import remove_what_is_gone
from crawlerproj.frontier.messages import Standing
from crawlerproj.model.execution import Execution, State
from crawlerproj.model.outcome import Error, Outcome, Reason
from crawlerproj.policy.redirects import loops_among
from crawlerproj.storage.records import Records


def close_execution(records: Records, execution: Execution, standing: Standing) -> bool:
    """Return False, and leave it open, if a task that Redis calls done has no row."""
    if records.rows.total(execution.id) < standing.admitted:
        return False
    stop_reason = execution.crawler.options.limit_name if standing.capped else None
    looping = loops_among({url: hop.to for url, hop in records.rows.hops(execution.id).items()})
    loops = [
        replace(row, outcome=Outcome.FAILED, reason=Reason.REDIRECT_LOOP, error=Error.PERMANENT)
        for row in records.rows.find(execution.id, looping).values()
    ]
    records.rows.revise(execution.id, loops)
    if not execution.is_fast:
        remove_what_is_gone(records, replace(execution, stop_reason=stop_reason))
    tally = records.tally(execution.id)
    state = State.FINISHED if tally.usable or execution.is_fast else State.FAILED
    records.executions.end(execution.id, state, stop_reason=stop_reason, tally=tally)
    return True
