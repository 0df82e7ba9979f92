"""Ends an execution that has no open tasks."""

from dataclasses import replace

from crawlerproj.control.coordinator.removing import remove_what_is_gone
from crawlerproj.control.coordinator.verifying import conclude_suspects, hide_stored_notices
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.outcome import Error, Outcome, Reason
from crawlerproj.core.policy.redirect_chains import loops_among
from crawlerproj.stores.frontier.messages import ExecutionStatus
from crawlerproj.stores.records.mongo_records import Records


def close_execution(records: Records, execution: Execution, status: ExecutionStatus) -> bool:
    """Write an execution's final verdicts and end it.

    Return False, and leave it open, if a task that Redis counts as done has no row.
    """
    if records.rows.total(execution.id) < status.admitted:
        return False
    stop_reason = execution.crawler.options.limit_name if status.capped else None
    looping = loops_among(records.rows.redirects(execution.id))
    loops = [
        replace(row, outcome=Outcome.FAILED, reason=Reason.REDIRECT_LOOP, error=Error.PERMANENT)
        for row in records.rows.find(execution.id, looping).values()
    ]
    records.rows.revise(execution.id, loops)
    conclude_suspects(records, execution)
    if not execution.is_fast:
        hide_stored_notices(records, execution)
        remove_what_is_gone(records, replace(execution, stop_reason=stop_reason))
    tally = records.tally(execution.id)
    state = State.FINISHED if tally.usable or execution.is_fast else State.FAILED
    records.executions.end(execution.id, state, stop_reason=stop_reason, tally=tally)
    return True
