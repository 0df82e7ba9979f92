"""Where a crawler's feed of changes is sent."""

from pydantic import BaseModel, field_validator

from crawlerproj.core.model.secrets import checked_variable


class Webhook(BaseModel, frozen=True, extra="forbid"):
    url: str
    secret_env: str

    @field_validator("secret_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        return checked_variable(name)
