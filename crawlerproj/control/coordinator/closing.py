"""Ends an execution that has no open tasks."""

from dataclasses import replace

from crawlerproj.control.coordinator.removing import remove_what_is_gone
from crawlerproj.control.coordinator.verifying import conclude_suspects, hide_stored_notices
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.outcome import Error, Outcome, Reason
from crawlerproj.core.policy.redirect_chains import loops_among
from crawlerproj.stores.frontier.messages import ExecutionStatus
from crawlerproj.stores.records.mongo_records import Records

_START_ERROR = "start_error"  # Scrapy gives this reason if the spider's `start` has raised.


def close_execution(records: Records, execution: Execution, status: ExecutionStatus) -> bool:
    """Write an execution's final verdicts and end it.

    Return False, and leave it open, if a task that Redis counts as done has no row.
    """
    if records.rows.total(execution.id) < status.admitted:
        return False
    end_execution(records, execution, status)
    return True


def end_execution(
    records: Records, execution: Execution, status: ExecutionStatus, reason: str | None = None
) -> None:
    """End the execution, whatever is left to do. `reason` is why Scrapy closed its spider early."""
    stop_reason = reason or (execution.crawler.options.limit_name if status.capped else None)
    if execution.crawler.has_strategy:
        _write_final_verdicts(records, replace(execution, stop_reason=stop_reason))
    tally = records.tally(execution.id)
    nothing_worked = not (tally.usable or tally.items or execution.is_fast)
    if reason or not execution.crawler.has_strategy:
        # The spider may have had nothing to ask for, or have been closed before its first page.
        nothing_worked = reason == _START_ERROR or (nothing_worked and tally.total > 0)
    state = State.FAILED if nothing_worked else State.FINISHED
    # Other processes may still flush, so the totals are then left to be counted later.
    final = None if reason and status.attached_and_alive else tally
    records.executions.end(execution.id, state, stop_reason=stop_reason, tally=final)


def _write_final_verdicts(records: Records, execution: Execution) -> None:
    looping = loops_among(records.rows.redirects(execution.id))
    loops = [
        replace(row, outcome=Outcome.FAILED, reason=Reason.REDIRECT_LOOP, error=Error.PERMANENT)
        for row in records.rows.find(execution.id, looping).values()
    ]
    records.rows.revise(execution.id, loops)
    conclude_suspects(records, execution)
    if not execution.is_fast:
        hide_stored_notices(records, execution)
        remove_what_is_gone(records, execution)
