"""What a crawler's owner is alerted about, and what became of each message."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from crawlerproj.core.model.alert_options import Alerts
from crawlerproj.core.model.execution import iso


class Channel(StrEnum):
    EMAIL = "email"
    WEBHOOK = "webhook"


class AlertKind(StrEnum):
    LOGIN = "login"
    BLOCKED = "blocked"
    RUN_FAILED = "run_failed"
    RUN_HELD = "run_held"
    RECORDS_HELD = "records_held"
    FIELD_EMPTY = "field_empty"
    CHANGES = "changes"  # This and TEST are no incidents, and are never open.
    TEST = "test"


# A title becomes an email's subject, so none may take in crawled text.
TITLES = {
    AlertKind.LOGIN: "The crawler cannot log in",
    AlertKind.BLOCKED: "The site blocks the crawler",
    AlertKind.RUN_FAILED: "A run failed",
    AlertKind.RUN_HELD: "A run waits for your decision",
    AlertKind.RECORDS_HELD: "Many records would be removed",
    AlertKind.FIELD_EMPTY: "A field has stopped filling",
    AlertKind.CHANGES: "A run found changes",
    AlertKind.TEST: "This is a test alert",
}


@dataclass(frozen=True, slots=True)
class Condition:
    """Something that a crawler's owner should know. Its kind and subject identify it."""

    kind: AlertKind
    subject: str  # It tells conditions of one kind apart, as a field's name would.
    text: str
    path: str  # The console's screen that mends it, such as crawlers/NAME.

    @property
    def title(self) -> str:
        return TITLES[self.kind]


@dataclass(frozen=True, slots=True)
class AlertMessage:
    channel: Channel
    to: str  # An email address, or "" for the webhook.
    due_at: datetime | None  # None once it is sent or given up.
    attempts: int = 0
    sent_at: datetime | None = None
    problem: str | None = None

    def as_json(self) -> dict[str, object]:
        return {
            "channel": self.channel,
            "to": self.to or None,
            "state": "sent" if self.sent_at else "waiting" if self.due_at else "failed",
            "attempts": self.attempts,
            "sent_at": self.sent_at and iso(self.sent_at),
            "problem": self.problem,
        }


def messages_for(alerts: Alerts | None, kind: AlertKind, now: datetime) -> tuple[AlertMessage, ...]:
    """Return a message for each recipient. A webhook learns of changes from the feed."""
    if alerts is None:
        return ()
    emails = tuple(AlertMessage(Channel.EMAIL, email, now) for email in alerts.emails)
    to_webhook = alerts.webhook and kind is not AlertKind.CHANGES
    return emails + (AlertMessage(Channel.WEBHOOK, "", now),) * to_webhook


@dataclass(frozen=True, slots=True)
class Alert:
    """An incident, from when its condition first held until it was gone, with its messages."""

    id: str
    condition: Condition
    opened_at: datetime
    closed_at: datetime | None
    messages: tuple[AlertMessage, ...]

    @property
    def webhook_id(self) -> str:
        return f"alert-{self.id}"

    def as_json(self) -> dict[str, object]:
        condition = self.condition
        return {
            "id": self.id,
            "kind": condition.kind,
            "subject": condition.subject,
            "title": condition.title,
            "text": condition.text,
            "path": condition.path,
            "opened_at": iso(self.opened_at),
            "closed_at": self.closed_at and iso(self.closed_at),
            "messages": [message.as_json() for message in self.messages],
        }
