"""Settles a crawler's entities once its pages are read: the guard judges, and the feed reports."""

import time
from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.processing.claim_keeper import Claim
from crawlerproj.processing.entities.feed import report_some
from crawlerproj.processing.entities.guard import Guard
from crawlerproj.stores.records.holds import GuardState, decisions_in
from crawlerproj.stores.records.mongo_records import Records

_TIME_SLICE_S = 5
_LOSSES_ADD_UP_FOR = timedelta(days=1)


def settle(records: Records, crawler: Crawler, claim: Claim, ended: Execution | None) -> bool:
    """Do one bounded step, while no page is marked. Return whether all is settled."""
    previous, executions = claim.previous_state, records.executions
    requests, running = previous.get("requests", []), executions.unfinished_of(crawler)
    if running and not (ended or requests):
        claim.keep(unsettled=False)  # The end of that execution brings the processor back.
        return False
    state, serial = GuardState.of(previous), running.serial if running else None
    has_changed = previous.get("unjudged") and records.entities.unreported(crawler.id, 1)
    was_left = previous.get("left_to_end") not in (None, serial)
    # A full execution may show that a connector works, although no page has changed.
    ended_id = ended.id if ended and not ended.is_fast else None
    may_release = state.holds and ended_id not in (None, previous.get("judged_after"))
    if requests or has_changed or was_left or may_release:
        if state.lately_since < (now := datetime.now(UTC)) - _LOSSES_ADD_UP_FOR:
            state = state.counting_anew(now)
        state = Guard(records, crawler, decisions_in(requests), serial).judge(state)
        judged = {"unjudged": False, "left_to_end": serial, "judged_after": ended_id}
        if not claim.keep(unsettled=True, **judged, **state.as_state()):
            return False
        records.holds.drop_requests(crawler.id, requests)
    if records.marks.count(crawler.id) and not running:
        return False  # Pages whose losses were applied are read again first.
    latest, deadline = executions.latest(crawler), time.monotonic() + _TIME_SLICE_S
    execution = ended or latest
    while report_some(records, crawler, claim, execution.id if execution else ""):
        if time.monotonic() > deadline:
            return False
    for each in (ended, latest):
        if each and each.state.ended and each.records_held != state.held:
            executions.note_records_held(each.id, state.held)
    if ended and ended.state is State.FINISHED and not (ended.is_fast or ended.stop_reason):
        state = state.counting_anew(datetime.now(UTC))
    return claim.keep(unsettled=False, **state.as_state())
