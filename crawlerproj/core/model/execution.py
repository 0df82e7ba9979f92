"""An execution: one run of a crawler."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.outcome import USABLE, Outcome, Warn


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self in (State.FINISHED, State.FAILED, State.CANCELLED)


@dataclass(frozen=True, slots=True)
class ReasonCount:
    outcome: Outcome
    reason: str
    count: int
    example: str
    detail: str | None


@dataclass(frozen=True, slots=True)
class Tally:
    """The totals of an execution, computed from its rows and packs."""

    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(Outcome, 0))
    reasons: tuple[ReasonCount, ...] = ()
    traps: tuple[tuple[str, int], ...] = ()  # The most frequent trap patterns and their counts.
    warnings: dict[str, int] = field(default_factory=dict)
    stored_bytes: int = 0
    items: int = 0  # A user's spider yielded so many.

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def usable(self) -> int:
        return sum(self.counts[outcome] for outcome in USABLE)


@dataclass(frozen=True, slots=True)
class Execution:
    id: str
    crawler: Crawler  # The configuration as it was when the execution started.
    # Full executions are numbered from 1. A fast pass carries the number of the last full one.
    number: int
    state: State
    retries: int
    private_hosts: frozenset[str]  # Hosts that may have a private address; "*" allows all hosts.
    created_at: datetime
    ended_at: datetime | None = None
    stop_reason: str | None = None
    tally: Tally | None = None  # The totals are saved here once no more rows can be added.
    turn: datetime | None = None  # The scheduled time of this run, if a schedule started it.
    scrapyd_job: str | None = None
    rows_expired: bool = False
    # The serial counts a crawler's full executions and fast passes alike, and orders their writes.
    serial: int = 1
    is_fast: bool = False
    reads_sitemaps: bool = False  # Whether a fast pass also reads the sitemaps.
    page_cap: int | None = None  # The brand's cap, if that and not an option limits the tasks.
    # The frontier had so many tasks when it was paused. The figure outlasts the frontier.
    tasks_at_pause: int = 0
    records_held: int = 0  # After it, so many entities waited for their owner's decision.
    passes_stopped: bool = False  # No fast pass follows it until the owner resumes them.

    @property
    def is_first(self) -> bool:
        return self.serial == 1

    @property
    def shares_its_tasks(self) -> bool:
        options = self.crawler.options
        return not self.is_fast and bool(options.budget or options.any_site or options.subdomains)


@dataclass(frozen=True, slots=True)
class Progress:
    done: int = 0
    queued: int = 0
    failed: int = 0
    waiting: str | None = None


@dataclass(frozen=True, slots=True)
class Summary:
    execution: Execution
    tally: Tally

    @property
    def warnings(self) -> dict[str, int]:
        held = self.execution.records_held
        return self.tally.warnings | ({Warn.RECORDS_HELD: held} if held else {})

    def as_json(self) -> dict[str, object]:
        execution = self.execution
        return {
            "execution": execution.id,
            "brand": execution.crawler.brand,
            "crawler": execution.crawler.name,
            "number": execution.number,
            "kind": "fast" if execution.is_fast else "full",
            "state": execution.state,
            "stop_reason": execution.stop_reason,
            "page_cap": execution.page_cap,
            "counts": self.tally.counts,
            "reasons": [
                {"outcome": group.outcome, "reason": group.reason, "count": group.count}
                for group in self.tally.reasons
            ],
            "traps": [{"pattern": pattern, "count": n} for pattern, n in self.tally.traps],
            "warnings": self.warnings,
            "stored_bytes": self.tally.stored_bytes,
            "spider": execution.crawler.spider and execution.crawler.spider.name,
            "items": self.tally.items,
            "fast_passes_stopped": execution.passes_stopped,
            "scheduled": execution.turn is not None,
            "scrapyd_job": execution.scrapyd_job,
            "created_at": iso(execution.created_at),
            "ended_at": execution.ended_at and iso(execution.ended_at),
        }


@lru_cache(maxsize=1)  # A page's time is formatted twice: for its row and for its WARC record.
def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
