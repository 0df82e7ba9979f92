"""Decides how fast a site may be requested.

Times are seconds on the clock that all workers share.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from crawlerproj.core.policy.retry_rules import LONGEST_WAIT_S, total_wait_s

SLOW_DOWN_STATUSES = frozenset({429, 503})
LONGEST_AWAITED_PAUSE_S = 3600
LONGEST_HELD_WAIT_S = 60  # A request that is no task cannot wait in Redis.
_LONGEST_PAUSE_S = 24 * 3600
_SHORTEST_PAUSE_S = 0.5
_GAP_PER_PENALTY_S = 0.1
# Rate limits are often counted per minute, so even a crawl without retries waits that long.
_SHORTEST_TOTAL_WAIT_S = 60
_PAGES_THAT_PROVE_AN_OUTAGE = 7


@dataclass(slots=True)
class Pace:
    """A site's request timing and backoff state.

    It passes from worker to worker with the site's lease.
    """

    last_start: float = 0
    last_interval_s: float = 0  # The request interval of the crawler that sent the last request.
    crawl_delay_s: float = 0
    response_time_s: float = 0
    penalty: float = 0
    paused_until: float = 0
    refused_with: int = 0
    refused_at: float = 0
    refusing_since: float = 0
    refusals_in_a_row: int = 0  # Only refusals of different URLs count.

    def gap_s(self, interval_s: float) -> float:
        return max(interval_s, self.crawl_delay_s, self.penalty * _GAP_PER_PENALTY_S)

    def next_start(self, interval_s: float) -> float:
        # A faster crawler that has just left the site must not keep a slower one out for ever.
        gap_s = self.gap_s(min(interval_s, self.last_interval_s))
        return max(self.paused_until, self.last_start + gap_s)

    def imposed_wait_s(self, now: float) -> float:
        """Return how long the site itself, by a pause or a Crawl-delay, still keeps us out."""
        return max(self.paused_until, self.last_start + self.crawl_delay_s) - now

    def answered(self, *, sent_at: float, now: float) -> None:
        self.response_time_s += 0.3 * (now - sent_at - self.response_time_s)
        if sent_at > self.refused_at:
            self.penalty = max(0, self.penalty * 0.9 - 0.02)
            self.refusals_in_a_row = 0

    def refused(
        self,
        status: int,
        retry_after_s: float | None,
        *,
        sent_at: float,
        now: float,
        again: bool = False,
    ) -> None:
        """Pause the site after a 429 or 503.

        `again` means that this URL has failed before. The URL itself may be at fault, and it has
        its own backoff, so it pauses the site only briefly and adds no penalty.
        """
        # Requests that were open at the same time count as one refusal.
        if sent_at > self.refused_at and not again:
            if not self.refusals_in_a_row:
                self.refusing_since = now
            self.refusals_in_a_row += 1
            self.penalty = min(self.penalty + 1, 12)
        if retry_after_s is None:
            unit_s = max(self.response_time_s, now - sent_at, _SHORTEST_PAUSE_S)
            pause_s = min(2 ** (1 if again else self.penalty) * unit_s, LONGEST_WAIT_S)
        else:
            pause_s = min(max(retry_after_s, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)
        self.refused_with, self.refused_at = status, now
        self.paused_until = max(self.paused_until, now + pause_s)

    def should_give_up(self, *, retries: int, started_at: float, now: float) -> bool:
        """Tell whether an execution should fail its tasks on this site instead of waiting."""
        if self.paused_until - now > LONGEST_AWAITED_PAUSE_S:
            return True
        if now >= self.paused_until or self.refusals_in_a_row < _PAGES_THAT_PROVE_AN_OUTAGE:
            return False
        refusing_for_s = self.refused_at - max(self.refusing_since, started_at)
        return refusing_for_s >= max(total_wait_s(retries), _SHORTEST_TOTAL_WAIT_S)


def retry_after_s(header: str | None, *, date_header: str | None, now: datetime) -> float | None:
    """Read Retry-After. A date is measured against the site's own clock where it gives one."""
    text = (header or "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    if (until := _http_date(text)) is None:
        return None
    wait_s = (until - (_http_date(date_header or "") or now)).total_seconds()
    return wait_s if wait_s >= 0 else None


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
