"""Detects URLs that a site generates without end. A verdict's detail names the URL pattern."""

import re
from collections import Counter

from crawlerproj.core.model.outcome import Reason, Verdict, skipped
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.calendar_traps import LONGEST_STREAK, shape_of, streak_of
from crawlerproj.core.policy.urls import LONGEST_URL, site_of, target_of

_MOST_REPEATS = 3
_LONGEST_PATTERN = 120
_NESTED_QUERY = re.compile(r"(?:\?|%(?:25)*3F)\w+(?:=|%(?:25)*3D)")


def trap_verdict(task: Task) -> Verdict | None:
    """Return a verdict if the task is a crawler trap, which is not worth a request."""
    url = task.url
    if len(url) > LONGEST_URL:
        return trap(url, target_of(url)[:30] + "*", f"is over {LONGEST_URL:,} characters long")
    if task.trap_state and streak_of(task.trap_state) >= LONGEST_STREAK:
        cause = f"follows {LONGEST_STREAK} pages that differ only in numbers and dates"
        return trap(url, target_of(shape_of(url)), cause)
    if task.depth and url.count("/") > 2 + _MOST_REPEATS:
        segments = target_of(url).partition("?")[0].strip("/").split("/")
        ((segment, count),) = Counter(segments).most_common(1)
        if count > _MOST_REPEATS:
            return trap(url, f"/*{segment}/*", f"repeats a segment more than {_MOST_REPEATS} times")
    if task.depth and (query := url.partition("?")[2]):
        path = target_of(url).partition("?")[0]
        if len(_NESTED_QUERY.findall(query)) >= _MOST_REPEATS:
            return trap(url, f"{path}?*", f"nests over {_MOST_REPEATS} queries in one another")
        if query.count("&") >= _MOST_REPEATS:
            ((pair, count),) = Counter(query.split("&")).most_common(1)
            if count > _MOST_REPEATS and pair:
                return trap(
                    url, f"{path}?*{pair}*", f"repeats a parameter over {_MOST_REPEATS} times"
                )
    return None


def trap(url: str, pattern: str, cause: str) -> Verdict:
    return skipped(Reason.TRAP, f"{site_of(url)}{pattern[:_LONGEST_PATTERN]} {cause}")
