"""Decides which stored pages a closing execution removes, and which the removal guard keeps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import Error, Outcome, Reason, Warn
from crawlerproj.core.model.page import TaskRow, version_of
from crawlerproj.core.policy.scope import Refusal, Scope
from crawlerproj.core.policy.urls import site_of

GUARDED_FROM = 10
EXECUTIONS_THAT_MUST_AGREE = 3
NOT_FOUND = frozenset({"http_404", "http_410", Reason.SOFT_404})
FORBIDDEN = frozenset({Reason.ROBOTS, Reason.NOINDEX, *Refusal})
_GONE = NOT_FOUND | FORBIDDEN
_MOVED_FOR_GOOD = frozenset({200, 301, 308})  # A redirect with status 200 is a meta refresh.


@dataclass(frozen=True, slots=True)
class Missed:
    """A stored page that the execution has no usable answer for."""

    # The page's latest row. It is from an earlier execution if this one did not reach the page.
    row: TaskRow
    version: int
    trap_state: str = ""
    held_in: tuple[int, ...] = ()  # The executions whose removal guard kept the page.
    is_image: bool = False
    # If True, the removal guard keeps the page even when few other pages are gone.
    doubtful: bool = False
    alt: str | None = None
    is_spare: bool = False  # The page had no text of its own when it was last read.


def is_unreached(page: Missed, execution: Execution) -> bool:
    return page.version < version_of(execution.serial, second_visit=False)


def refusal_of_stored(page: Missed, scope: Scope) -> tuple[Refusal, str] | None:
    """Return the reason and the scope rule that leave a stored page out, if any.

    The page is judged as a linked page, not as a start URL.
    """
    row, depth = page.row, max(page.row.depth, 1)
    if page.is_image:
        rule = "the crawler no longer takes this image"
        return None if scope.admits_image(row.url) else (Refusal.EXCLUDED, rule)
    if scope.identity(row.url) != row.url:
        return Refusal.EXCLUDED, "it has a parameter that drop_params names"
    refusal = scope.refusal(row.url, depth)
    return (refusal, scope.rule_against(row.url, depth)) if refusal else None


def is_gone(row: TaskRow) -> bool:
    return row.reason in _GONE


def has_moved(row: TaskRow) -> bool:
    return row.outcome is Outcome.REDIRECTED and row.status in _MOVED_FOR_GOOD


def has_moved_for_now(row: TaskRow) -> bool:
    return row.outcome is Outcome.REDIRECTED and not has_moved(row)


def is_doubtful(row: TaskRow) -> bool:
    """Tell whether only a probe says that the page is gone, as it would in an outage too."""
    unsure = row.error == Error.TRANSIENT or row.warning == Warn.REMOVAL_HELD
    return row.reason == Reason.SOFT_404 and unsure


def guard(
    gone: Sequence[Missed], stored: Mapping[str, int], number: int
) -> tuple[list[Missed], list[Missed]]:
    """Split the pages that look gone into those to remove and those to keep for now.

    `stored` counts each site's pages before the execution. A repeat after some pages were removed
    keeps no more pages than the first call did, so closing is safe to repeat.
    """
    by_site = Counter(site_of(page.row.url) for page in gone)
    suspect = {s for s, n in by_site.items() if n >= GUARDED_FROM and 2 * n > stored.get(s, 0)}
    earlier = {number - back for back in range(1, EXECUTIONS_THAT_MUST_AGREE)}
    removed: list[Missed] = []
    held: list[Missed] = []
    for page in gone:
        doubtful = page.doubtful or is_doubtful(page.row) or site_of(page.row.url) in suspect
        holds = doubtful and not earlier.issubset(page.held_in)
        (held if holds else removed).append(page)
    return removed, held


def as_removed(row: TaskRow) -> TaskRow:
    """Mark the row as removed, unless it is a redirect, which is the more informative outcome."""
    outcome = row.outcome if row.outcome is Outcome.REDIRECTED else Outcome.REMOVED
    return replace(row, outcome=outcome, error=None, warning=None)


def as_held(row: TaskRow) -> TaskRow:
    if row.outcome is not Outcome.REDIRECTED:
        row = replace(row, outcome=Outcome.FAILED, error=Error.PERMANENT)
    return replace(row, warning=Warn.REMOVAL_HELD)
