"""The outcomes of a task, and the reasons for them."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    REDIRECTED = "redirected"
    SKIPPED = "skipped"
    FAILED = "failed"
    REMOVED = "removed"


USABLE = frozenset({Outcome.NEW, Outcome.CHANGED, Outcome.UNCHANGED})


class Error(StrEnum):
    PERMANENT = "permanent"
    TRANSIENT = "transient"


class Reason(StrEnum):
    """Why a task was skipped or failed. HTTP statuses use `http_NNN` and are not listed here."""

    BOT_CHALLENGE = "bot_challenge"
    BROWSER = "browser"
    CONNECTION = "connection"
    CONSENT_WALL = "consent_wall"
    CONTENT_TYPE = "content_type"
    CRAWL_DELAY = "crawl_delay"
    DNS = "dns"
    EMPTY = "empty"
    IGNORED = "ignored"
    INTERNAL = "internal"
    LOGIN = "login"
    LOGIN_WALL = "login_wall"
    MAINTENANCE = "maintenance"
    NOINDEX = "noindex"
    OUTAGE = "outage"
    POISON = "poison"
    PRIVATE_ADDRESS = "private_address"
    REDIRECT_LOOP = "redirect_loop"
    ROBOTS = "robots"
    ROBOTS_UNAVAILABLE = "robots_unavailable"
    SOFT_404 = "soft_404"
    TIMEOUT = "timeout"
    TLS = "tls"
    TOO_LARGE = "too_large"
    TRAP = "trap"
    UNSTORABLE = "unstorable"
    UNVERIFIED = "unverified"


class Warn(StrEnum):
    BLOCKED = "blocked"  # The site showed a wall or an outage page in place of its pages.
    EMPTY_SHELL = "empty_shell"  # The page seems to need JavaScript, and was not rendered.
    RECORDS_HELD = "records_held"  # Only an execution has this, and no row.
    REMOVAL_HELD = "removal_held"
    SOFT_404 = "soft_404"  # The page is stored, but a URL that cannot exist gives the same one.


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of a task that yields no page, with its reason."""

    outcome: Outcome
    reason: str | None = None
    error: Error | None = None
    detail: str | None = None


def skipped(reason: Reason, detail: str | None = None) -> Verdict:
    return Verdict(Outcome.SKIPPED, reason, None, detail)


def permanent(reason: str, detail: str | None = None) -> Verdict:
    return Verdict(Outcome.FAILED, reason, Error.PERMANENT, detail)


def transient(reason: str, detail: str | None = None) -> Verdict:
    return Verdict(Outcome.FAILED, reason, Error.TRANSIENT, detail)
