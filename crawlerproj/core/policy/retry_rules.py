"""Which failures are worth another try, and when."""

import re
from collections.abc import Sequence

from crawlerproj.core.model.outcome import Verdict, permanent, transient

ATTACHED_RETRIES = 4
DETACHED_RETRIES = 12  # Nobody waits for a detached execution, so it can outlast a longer outage.
LONGEST_WAIT_S = 15 * 60
# Any task can be held by two workers that die. After that, a death counts only if the task's own
# request was open, and the task is sent with ever fewer other suspects. That soon separates
# harmless tasks from the one that kills workers.
DEATHS_BEFORE_SUSPECT = 2
DEATHS_BEFORE_POISON = 5
_MOST_SUSPECTS_TOGETHER = {2: 10_000, 3: 32}

_TRANSIENT_4XX = frozenset({408, 425, 429})
_PERMANENT_5XX = frozenset({501, 505})
_FROM_THE_START = re.compile(r"bytes[ =]0-(\d{1,18})/(\d{1,18})", re.IGNORECASE)


def failure_for(status: int) -> Verdict:
    is_transient = status in _TRANSIENT_4XX or (
        500 <= status < 600 and status not in _PERMANENT_5XX
    )
    return (transient if is_transient else permanent)(f"http_{status}")


def is_a_fragment(content_range: str | None) -> bool:
    """Tell whether a 206 response holds only part of the body.

    Some servers send 206 to a request without Range, and mostly with the whole body.
    """
    whole = _FROM_THE_START.fullmatch(content_range or "")
    return bool(content_range) and not (whole and int(whole[1]) + 1 == int(whole[2]))


def retry_wait_s(failures: int, *, jitter: float) -> float:
    """Return the wait after this many failures in a row; `jitter` lies in [0, 1)."""
    # Jitter keeps tasks that failed together from returning together.
    return min(2.0 ** min(failures - 1, 20) * (0.75 + jitter / 2), LONGEST_WAIT_S)


def total_wait_s(retries: int) -> float:
    return sum(retry_wait_s(failures, jitter=0.5) for failures in range(1, retries + 1))


def may_join_suspects(deaths: int, deaths_in_flight: Sequence[int]) -> bool:
    """Tell whether a suspect task may be sent alongside the suspects that are in flight.

    Suspects with fewer deaths are not counted, because they are not yet close to failing as poison.
    """
    peers = sum(other >= deaths for other in deaths_in_flight)
    return peers < _MOST_SUSPECTS_TOGETHER.get(deaths, 1)
