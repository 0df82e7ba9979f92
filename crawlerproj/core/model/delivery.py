"""What came of posting a message to a webhook."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from crawlerproj.core.model.execution import iso


class Result(StrEnum):
    DELIVERED = "delivered"
    REFUSED = "refused"
    NO_ANSWER = "no_answer"
    UNREACHABLE = "unreachable"
    CERTIFICATE = "certificate"
    NOT_ALLOWED = "not_allowed"
    NO_SECRET = "no_secret"


_SENTENCES = {
    Result.DELIVERED: "The receiver took the message ({}).",
    Result.REFUSED: "The receiver refused the message ({}).",
    Result.NO_ANSWER: "The receiver was too slow: {}.",
    Result.UNREACHABLE: "The receiver could not be reached: {}.",
    Result.CERTIFICATE: "The receiver's certificate or encryption was not accepted: {}.",
    Result.NOT_ALLOWED: "Messages may not be sent to this address: {}.",
    Result.NO_SECRET: "The message could not be signed: {}.",
}
_HINTS = {
    **dict.fromkeys((301, 302, 303, 307, 308), " Redirects are not followed: use the final URL."),
    **dict.fromkeys((401, 403), " Check that it has the same secret."),
    **dict.fromkeys((404, 405, 410), " Check the address."),
}


@dataclass(frozen=True, slots=True)
class Attempt:
    result: Result
    detail: str  # It never holds the URL's path, which may be secret.
    status: int | None = None
    ms: int = 0
    retry_after_s: float = 0

    @property
    def succeeded(self) -> bool:
        return self.result is Result.DELIVERED

    @property
    def sentence(self) -> str:
        hint = _HINTS.get(self.status or 0, "")
        return _SENTENCES[self.result].format(self.detail.rstrip(".")) + hint

    def as_json(self) -> dict[str, object]:
        return {
            "result": self.result,
            "status": self.status,
            "ms": self.ms,
            "message": self.sentence,
        }


@dataclass(frozen=True, slots=True)
class Delivery:
    """One message, however often it was posted. `at` and `last` are of its latest attempt."""

    id: str
    event: str
    entries: int  # How many entries of the feed it has.
    attempts: int
    at: datetime
    last: Attempt

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "event": self.event,
            "entries": self.entries,
            "attempts": self.attempts,
            "at": iso(self.at),
            **self.last.as_json(),
        }


@dataclass(frozen=True, slots=True)
class WebhookMessage:
    id: str  # Every attempt at the same message has the same id.
    event: str
    content: dict[str, object]  # The keys that only this event has.
    entries: tuple[int, ...] = ()  # The ids of its entries in the feed.
