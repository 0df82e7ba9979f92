"""Tells from the pages that lead to a URL why it never became a task."""

from crawlerproj.control.operations.link_sources import Source
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.policy.calendar_traps import shape_of
from crawlerproj.core.policy.scope import Refusal, Scope


def why_no_task(
    url: str, sources: list[Source], scope: Scope, execution: Execution, *, is_start: bool
) -> tuple[str, str]:
    followed = [
        source
        for source in sources
        if source.followed or (source.offers_it_as_an_action and scope.allows_action(url))
    ]
    depth = 0 if is_start else min((source.depth for source in followed), default=1)
    refusal = scope.refusal(url, depth)
    if refusal and (refusal is not Refusal.MAX_DEPTH or followed):
        return refusal, scope.rule_against(url, depth)
    if sources and not (followed or is_start):
        if any(source.in_a_trap for source in sources):
            return Reason.TRAP, f"only pages in a trap link to it ({shape_of(sources[0].url)})"
        return "nofollow", "the pages that link to it say nofollow, or only redirect"
    if not (followed or is_start):
        so_far = "" if execution.state.ended else " so far"
        cut = (
            f" before the execution stopped ({execution.stop_reason})"
            if execution.stop_reason
            else so_far
        )
        return "not_linked", f"no page or sitemap that was read{cut} led to it"
    if ending := cut_short(execution):
        return ending
    if sources:
        return (
            Reason.TRAP,
            f"the pages like it ({shape_of(url)}) differed only in numbers and dates",
        )
    return over_the_limit(execution)


def cut_short(execution: Execution) -> tuple[str, str] | None:
    """Return why the execution has not reached all of its URLs, or None if it has."""
    if not execution.state.ended:
        return "queued", "it has no result yet; the execution's progress says what it waits for"
    if execution.state is State.CANCELLED:
        return "cancelled", "the execution was cancelled before its turn"
    if execution.stop_reason == execution.crawler.options.limit_name:
        return over_the_limit(execution)
    if execution.stop_reason:
        return "closed", f"the spider was closed before its turn ({execution.stop_reason})"
    return None


def over_the_limit(execution: Execution) -> tuple[str, str]:
    options = execution.crawler.options
    cap = ", all that the operator's cap allows," if execution.page_cap else ""
    tasks = f"the execution's {options.task_limit:,} tasks{cap}"
    return options.limit_name, f"{tasks} went to other URLs"
