"""The response bodies of webhooks and alerts."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from crawlerproj.core.model.alerts import Channel
from crawlerproj.core.model.delivery import Result


class Attempt(BaseModel):
    result: Result
    status: int | None = Field(description="The receiver's HTTP status, if it answered.")
    ms: int
    message: str = Field(description="What happened, in a sentence.")


class Delivery(Attempt):
    id: str
    event: str
    entries: int = Field(description="How many entries of the feed it has.")
    attempts: int
    at: datetime = Field(description="The time of the last attempt.")
    will_retry: bool


class AlertMessage(BaseModel):
    channel: Channel
    to: str | None
    state: Literal["sent", "waiting", "failed"]
    attempts: int
    sent_at: datetime | None
    problem: str | None


class Alert(BaseModel):
    id: str
    kind: str
    subject: str
    title: str
    text: str
    path: str = Field(description="The console's screen, after `#/`.")
    opened_at: datetime
    closed_at: datetime | None
    messages: list[AlertMessage]


class AlertTest(BaseModel):
    messages: list[AlertMessage]


class AlertStatus(BaseModel):
    can_email: bool = Field(description="Whether the operator has set `SMTP_URL`.")
    has_links: bool = Field(description="Whether the operator has set `CONSOLE_URL`.")
