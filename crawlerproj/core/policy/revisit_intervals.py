"""Decides when to fetch a page again, from what earlier visits to it found."""

import math
from dataclasses import dataclass, replace

DAY_S = 86_400
LONGEST_S = 30 * DAY_S

_DECAY_PER_CHANGE = 0.6
_HALF_LIFE_S = 30 * DAY_S
# A page that changes at every visit and never links anything new is probably showing a clock.
_BARREN_CHANGES_FORGIVEN = 16
_MOST_BARREN_SLOWDOWN = 144
# A start page is credited with this many link-adding changes before any is seen.
_PRIOR_LINKS = 0.3
_DEEPEST = 5


@dataclass(frozen=True, slots=True)
class History:
    """The statistics of a page's visits. Counts and durations decay, so they are fractional."""

    visited_at: float
    due_at: float
    seen_at: float  # The last visit that did not fail.
    changes: float = 0  # Visits that found a change.
    fruitful: float = 0  # Visits that found a change with new links.
    changed_s: float = 0  # The sum of the intervals that ended in a change.
    unchanged_s: float = 0  # The sum of the intervals that ended without a change.
    barren: int = 0  # Changes since the last change that brought new links.


def after_visit(
    history: History | None,
    *,
    now: float,
    changed: bool | None,
    new_links: bool,
    least_s: float,
    depth: int = 1,
) -> History:
    """Return the history updated with one visit, and with the next due time.

    `changed` is None for a failed visit. `history` is None for a page's first visit.
    """
    if history is None:
        history = History(now, now, now)
    elif changed is not None:
        history = _with_evidence(history, now, changed or new_links, new_links)
    # While a page fails, each wait is as long as all the earlier ones together.
    wait_s = max(_interval_s(history, least_s, depth), now - history.seen_at)
    return replace(history, visited_at=now, due_at=now + max(least_s, min(wait_s, LONGEST_S)))


def change_rate(history: History) -> float:
    """Estimate how many times per second the page changes.

    With X changes in n even intervals this is Cho and Garcia-Molina's -ln((n - X + 0.5) / (n +
    0.5)) per interval. For uneven intervals the unit is the mean interval that ended in a change,
    and n - X is the unchanged time in that unit.
    """
    if not history.changes:
        return 0
    unit_s = history.changed_s / history.changes
    return math.log1p(history.changes / (history.unchanged_s / unit_s + 0.5)) / unit_s


def _with_evidence(history: History, now: float, changed: bool, new_links: bool) -> History:
    elapsed_s = max(now - history.seen_at, 0.001)  # Workers' clocks differ.
    kept = max(0.01, 0.5 ** (elapsed_s / _HALF_LIFE_S)) * (_DECAY_PER_CHANGE if changed else 1)
    changes = history.changes * kept + changed
    if changes < 0.001:  # Old changes are forgotten before the count can underflow.
        return History(now, now, now, unchanged_s=history.unchanged_s * kept + elapsed_s)
    return replace(
        history,
        seen_at=now,
        changes=changes,
        fruitful=history.fruitful * kept + new_links,
        changed_s=history.changed_s * kept + (elapsed_s if changed else 0),
        unchanged_s=history.unchanged_s * kept + (0 if changed else elapsed_s),
        barren=0 if new_links else history.barren + changed,
    )


def _interval_s(history: History, least_s: float, depth: int) -> float:
    """Return the shorter of two intervals: one keeps the page fresh, one finds its new links."""
    watched_s = history.changed_s + history.unchanged_s
    # Even a page that has not changed yet may gain links. The nearer it is to the start URL, the
    # likelier it lists other pages.
    link_rate = _PRIOR_LINKS / 3 ** min(depth, _DEEPEST) / (watched_s + DAY_S)
    if rate := change_rate(history):
        link_rate += rate * history.fruitful / history.changes
        slowdown = min((history.barren / _BARREN_CHANGES_FORGIVEN) ** 3, _MOST_BARREN_SLOWDOWN)
        for_changes_s = max(1 / rate, least_s * slowdown)
    else:  # An unchanged page backs off steeply for a day, and by doubling after that.
        first_s = least_s * 4 ** min(depth, _DEEPEST)
        for_changes_s = max(first_s, min(16 * watched_s, DAY_S + watched_s))
    # For a given number of requests, new links are found soonest when the visit rate is
    # proportional to the square root of the link rate.
    return min(for_changes_s, 2 * math.sqrt(least_s / link_rate))
