"""A task: one URL in one execution."""

from base64 import urlsafe_b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from hashlib import blake2b

_MOST_FAILURES_KEPT = 20
_HIGHEST_PRIORITY = 1_000_000


class Kind(StrEnum):
    """What a task fetches.

    Sitemaps and probes are queued like pages, so that leases and the pace apply, but get no row.
    """

    PAGE = "page"
    IMAGE = "image"  # An image that a page shows is exempt from the scope.
    SITEMAP = "sitemap"
    # This task queues the sitemaps that the origin's robots.txt names, or else tries its own URL.
    SITEMAP_SEARCH = "search"
    PROBE = "probe"  # A URL that cannot exist shows what the site's "not found" looks like.
    REQUEST = "request"  # A user's spider has made this request.
    # It made the request of a start-URL message, which has left Redis, so no limit may refuse it.
    MESSAGE = "message"


@dataclass(slots=True)
class Task:
    url: str
    depth: int = 0
    found_on: str | None = None
    chain: tuple[str, ...] = ()  # The URLs that redirected here, first hop first.
    cookie_set: bool = False  # Whether a hop of the chain set a cookie.
    # A redirect chain that set a cookie may fetch a URL again, once. This marks that refetch.
    second_visit: bool = False
    attempts: int = 0
    deaths: int = 0  # How many workers died while they held this task.
    kind: Kind = Kind.PAGE
    trap_state: str = ""  # How similar the pages were that led here; see calendar_traps.py.
    alt: str | None = None  # An image's alt text, from the page that shows it.
    modified_at: float = 0  # The page's date in a sitemap. It is not stored in the frontier.
    not_before: float = 0  # The redirect that leads here has asked for a wait.
    failures: str = ""  # ",TIME:REASON" for each earlier attempt.

    @property
    def id(self) -> str:
        """Return a 72-bit hash that identifies the task within its execution.

        Two of 100,000 URLs collide in one execution out of 10^12.
        """
        name = self.url if self.counts else f"{self.url} {self.is_page or self.kind}"
        return urlsafe_b64encode(blake2b(name.encode(), digest_size=9).digest()).decode()

    @property
    def rank(self) -> int:
        """Return the task's place in its site's queue, where the lowest goes first."""
        return self.depth

    @property
    def is_page(self) -> bool:
        return self.kind in (Kind.PAGE, Kind.IMAGE)

    @property
    def has_row(self) -> bool:
        return self.kind not in (Kind.SITEMAP, Kind.SITEMAP_SEARCH, Kind.PROBE)

    @property
    def counts(self) -> bool:
        """Return whether the task counts toward max_pages."""
        return self.is_page and not self.second_visit

    def note_failure(self, reason: str, at: float) -> None:
        kept = self.failures.split(",")[1:][1 - _MOST_FAILURES_KEPT :]
        self.failures = ",".join(["", *kept, f"{at:.3f}:{reason}"])

    def earlier_attempts(self) -> list[tuple[datetime, str]]:
        entries = (entry.split(":") for entry in self.failures.split(",")[1:])
        return [(datetime.fromtimestamp(float(at), UTC), reason) for at, reason in entries]


@dataclass(slots=True)
class RequestTask(Task):
    """A request of a user's spider. Its key identifies it, since many may share one URL."""

    kind: Kind = Kind.REQUEST
    key: str = ""
    priority: int = 0
    method: str = "GET"
    payload: bytes = field(default=b"", repr=False)  # The whole request, as encrypted JSON.
    # Whether its start request went to a private address. None marks a start request itself.
    private: bool | None = None
    made_at: float = 0  # Requests of equal priority keep this order, also after a rebuild.
    page: str | None = None  # The request descends from `parse_page` of this page.
    refusal: str | None = None  # This says why the request could not be saved.

    @property
    def id(self) -> str:
        return self.key

    @property
    def rank(self) -> int:
        return _HIGHEST_PRIORITY - max(-_HIGHEST_PRIORITY, min(self.priority, _HIGHEST_PRIORITY))

    @property
    def counts(self) -> bool:
        return self.kind is Kind.REQUEST


def priority_at(rank: int) -> int:
    return _HIGHEST_PRIORITY - rank
