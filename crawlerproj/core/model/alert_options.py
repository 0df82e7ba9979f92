"""Whom a crawler alerts."""

import re
from typing import Self

from pydantic import BaseModel, Field, field_validator, model_validator

from crawlerproj.core.model.validation import one_or_many

MOST_EMAILS = 5
# This is narrower than RFC 5322, to leave out what a server would decode or route by.
_EMAIL = re.compile(
    r"[\w'&+-]{1,64}(\.[\w'&+-]{1,64}){0,8}@[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63}){0,8}",
    re.ASCII | re.IGNORECASE,
)


def is_email(text: str) -> bool:
    return len(text) <= 254 and bool(_EMAIL.fullmatch(text))


class Alerts(BaseModel, frozen=True, extra="forbid"):
    emails: tuple[str, ...] = Field((), description=f"Up to {MOST_EMAILS} addresses to alert.")
    webhook: bool = Field(False, description="Also send alerts to the crawler's webhook.")
    changes: bool = Field(False, description="Also send an email after a run that found changes.")

    _one_or_many = field_validator("emails", mode="before")(one_or_many)

    @field_validator("emails")
    @classmethod
    def _are_a_few_addresses(cls, emails: tuple[str, ...]) -> tuple[str, ...]:
        if len(emails) > MOST_EMAILS:
            raise ValueError(f"give at most {MOST_EMAILS} addresses; one may be a mailing list")
        for email in emails:
            if not (is_email(email) and "." in email.partition("@")[2]):
                raise ValueError(f"{email!r:.80} is not an address such as ana@example.com")
        return tuple({email.lower(): email for email in emails}.values())

    @model_validator(mode="after")
    def _changes_have_a_reader(self) -> Self:
        if self.changes and not self.emails:
            raise ValueError("changes are told by email, so give an address")
        return self
