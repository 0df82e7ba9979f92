"""Which failures are worth another try, and when."""

import re
from collections.abc import Sequence

from crawlerproj.core.model.outcome import Verdict, permanent, transient

ATTACHED_RETRIES = 4
DETACHED_RETRIES = 12  # Nobody is watching, so it can sit out a longer outage.
LONGEST_WAIT_S = 15 * 60
# Two deaths can befall any task. From then on only a death during its own request counts, and it
# is sent in ever smaller company, so that the innocent are soon told from the poisonous.
DEATHS_BEFORE_SUSPECT = 2
DEATHS_BEFORE_POISON = 5
_MOST_SUSPECTS_TOGETHER = {2: 10_000, 3: 32}

_TRANSIENT_4XX = frozenset({408, 425, 429})
_PERMANENT_5XX = frozenset({501, 505})
_FROM_THE_START = re.compile(r"bytes[ =]0-(\d{1,18})/(\d{1,18})", re.IGNORECASE)


def failure_for(status: int) -> Verdict:
    passing = status in _TRANSIENT_4XX or (500 <= status < 600 and status not in _PERMANENT_5XX)
    return (transient if passing else permanent)(f"http_{status}")


def is_a_fragment(content_range: str | None) -> bool:
    """Of a 206, which some servers send unasked, and mostly with the whole body."""
    whole = _FROM_THE_START.fullmatch(content_range or "")
    return bool(content_range) and not (whole and int(whole[1]) + 1 == int(whole[2]))


def retry_wait_s(failures: int, *, jitter: float) -> float:
    """The wait after this many failures in a row; `jitter` lies in [0, 1)."""
    # Jitter keeps tasks that failed together from returning together.
    return min(2.0 ** min(failures - 1, 20) * (0.75 + jitter / 2), LONGEST_WAIT_S)


def total_wait_s(retries: int) -> float:
    return sum(retry_wait_s(failures, jitter=0.5) for failures in range(1, retries + 1))


def may_join_suspects(deaths: int, deaths_of_those_out: Sequence[int]) -> bool:
    """Suspects with fewer deaths do not count: they are not yet near being given up."""
    peers = sum(other >= deaths for other in deaths_of_those_out)
    return peers < _MOST_SUSPECTS_TOGETHER.get(deaths, 1)
