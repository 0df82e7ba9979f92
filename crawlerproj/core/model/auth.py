"""A crawler's login settings. Only the names of secrets are saved; a worker reads their values."""

import base64
import re
from collections.abc import Mapping
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, Field, field_validator, model_validator

from crawlerproj.core.model.secrets import SecretMissing, checked_variable, secret
from crawlerproj.core.model.validation import Globs, lower_case

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
_RESERVED_HEADERS = frozenset(
    {"accept-encoding", "connection", "content-length", "host", "transfer-encoding", "user-agent"}
)
_SECRET_HEADERS = frozenset({"authorization", "cookie"})


class AuthType(StrEnum):
    BASIC = "basic"
    BEARER = "bearer"
    FORM = "form"
    HEADERS = "headers"
    OAUTH2 = "oauth2"


class ClientAuth(StrEnum):
    BASIC = "basic"
    BODY = "body"


_NEEDED = {
    AuthType.BASIC: {"username", "password_env"},
    AuthType.BEARER: {"token_env"},
    AuthType.FORM: {"login_url", "username", "password_env"},
    AuthType.HEADERS: set(),
    AuthType.OAUTH2: {"token_url", "client_id", "client_secret_env"},
}
_OPTIONAL = {
    AuthType.FORM: {"username_field", "password_field", "fields", "browser"},
    AuthType.OAUTH2: {"scope", "client_auth", "fields"},
}
_OAUTH_FIELDS = {"grant_type", "client_id", "client_secret"}
_FOR_ALL = {"type", "headers", "headers_env", "allow_links"}


class Auth(BaseModel, frozen=True, extra="forbid"):
    type: AuthType
    username: str | None = None
    password_env: str | None = None
    token_env: str | None = None
    login_url: str | None = None
    username_field: str | None = None
    password_field: str | None = None
    browser: bool | None = None  # None uses one if the form does not work without.
    token_url: str | None = None
    client_id: str | None = None
    client_secret_env: str | None = None
    scope: str | None = None
    client_auth: ClientAuth | None = None  # None tries both.
    fields: dict[str, str] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    headers_env: dict[str, str] = Field(default_factory=dict)
    # An empty list is not stored, so that a version without this key can still read the crawler.
    allow_links: Globs = Field((), exclude_if=lambda globs: not globs)

    _in_any_case = field_validator("type", "client_auth", mode="before")(lower_case)

    @field_validator("password_env", "token_env", "client_secret_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        return name and checked_variable(name)

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        given = {key for key, value in self if value or value is False}
        if missing := _NEEDED[self.type] - given:
            raise ValueError(f'type "{self.type}" needs {" and ".join(sorted(missing))}')
        known = _NEEDED[self.type] | _FOR_ALL | _OPTIONAL.get(self.type, set())
        if unused := given - known:
            raise ValueError(f'type "{self.type}" takes no {" or ".join(sorted(unused))}')
        if self.type is AuthType.HEADERS and not (self.headers or self.headers_env):
            raise ValueError('type "headers" needs headers or headers_env')
        if self.type is AuthType.BASIC and ":" in (self.username or ""):
            raise ValueError("a username for basic authentication cannot hold a colon")
        if self.type is AuthType.OAUTH2 and (taken := _OAUTH_FIELDS & self.fields.keys()):
            raise ValueError(f"fields cannot hold {min(taken)}, which the login sets itself")
        for name in (*self.headers, *self.headers_env):
            if not _HEADER_NAME.fullmatch(name) or name.lower() in _RESERVED_HEADERS:
                raise ValueError(f"{name!r:.40} is not a header that a crawler can set")
        for name, value in self.headers.items():
            if name.lower() in _SECRET_HEADERS:
                raise ValueError(f"{name} is a secret: name its variable in headers_env")
            if not value.isprintable():
                raise ValueError(f"the header {name} holds a control character")
        # MongoDB gives keys that start with $ a special meaning, and cannot store a NUL in a key.
        if any(
            name.startswith("$") or "\0" in name
            for name in (*self.headers, *self.headers_env, *self.fields)
        ):
            raise ValueError("the name of a header or field cannot start with $")
        for variable in self.headers_env.values():
            checked_variable(variable)
        return self

    @property
    def is_form(self) -> bool:
        return self.type is AuthType.FORM

    @property
    def has_session(self) -> bool:
        """Tell whether it takes steps before the first page, and again when the session ends."""
        return self.type in (AuthType.FORM, AuthType.OAUTH2)

    @property
    def needs_browser(self) -> bool:
        return "#" in (self.login_url or "") if self.browser is None else self.browser

    @property
    def variables(self) -> list[str]:
        """Return the names of its secrets."""
        own = (self.password_env, self.token_env, self.client_secret_env)
        return [*filter(None, own), *self.headers_env.values()]

    def client_secret(self, environment: Mapping[str, str]) -> str:
        return secret(self.client_secret_env, environment) if self.client_secret_env else ""

    def password(self, environment: Mapping[str, str]) -> str:
        return secret(self.password_env, environment) if self.password_env else ""

    def request_headers(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Return the headers that this login adds to each request.

        Raise SecretMissing if the environment lacks any of the login's secrets, a form's password
        included.
        """
        headers = self.headers | {
            name: _for_a_header(variable, environment)
            for name, variable in self.headers_env.items()
        }
        password = self.password(environment) or self.client_secret(environment)
        if self.type is AuthType.BASIC:
            headers["Authorization"] = basic_credentials(self.username or "", password)
        elif self.token_env:
            token = _for_a_header(self.token_env, environment).removeprefix("Bearer ")
            headers["Authorization"] = f"Bearer {token}"
        return headers


def basic_credentials(username: str, password: str) -> str:
    pair = f"{username}:{password}".encode(errors="surrogateescape")
    return f"Basic {base64.b64encode(pair).decode()}"


def _for_a_header(variable: str, environment: Mapping[str, str]) -> str:
    value = secret(variable, environment).strip()
    if not value.isprintable():
        raise SecretMissing(f"the variable {variable} holds a line break or control character")
    return value
