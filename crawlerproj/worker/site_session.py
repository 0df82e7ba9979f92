"""The cookies and the login that an execution has on a site. They move with the site's lease."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus

from crawlerproj.core.model.auth import ClientAuth
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.secrets import SecretMissing
from crawlerproj.core.policy.logins import HeaderLogin, LoginSession, OwnOrigins
from crawlerproj.stores.secret_encryption import secrets_of

if TYPE_CHECKING:
    from aiohttp import CookieJar
    from yarl import URL

logging.getLogger("aiohttp.internal").setLevel(logging.ERROR)  # It warns of every odd cookie.

_LONGEST_COOKIE = 5000
_MOST_HANDED_OVER = 100


@dataclass(slots=True)
class SharedToken:
    """The latest OAuth token that any site of an execution has got in this process."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    value: str = field(default="", repr=False)
    renew_at: float = 0
    client_auth: ClientAuth | None = None  # The way that has worked.
    refusal: str = ""


class Credentials:
    """Holds what one execution shares between its sites: the secrets and the cookie jar."""

    def __init__(self, crawler: Crawler, start_urls: Iterable[str], settings: Settings) -> None:
        self._crawler = crawler
        self._settings = settings
        self.options, self.auth = crawler.options, crawler.options.auth
        self.token = SharedToken()
        self.own_origins = OwnOrigins(start_urls if self.auth else ())
        self.has_cookies = False

    @cached_property
    def secrets(self) -> Mapping[str, str]:
        return secrets_of(self._crawler, self._settings)

    @cached_property
    def jar(self) -> CookieJar:
        from aiohttp import CookieJar  # It takes a while to import, and many sites set no cookie.

        return CookieJar(unsafe=True, quote_cookie=False)  # "unsafe" admits IP addresses.


class SiteSession:
    def __init__(self, credentials: Credentials, handed_over: Mapping[str, Any]) -> None:
        self._credentials = credentials
        self.shared_token = credentials.token
        self.rejected_validators = 0  # So many pages were served only to a plain request.
        self._latest_cookies: dict[str, tuple[str, str]] = {}  # Each has its URL and Set-Cookie.
        for url, value in handed_over.get("cookies", ()):
            self.accept_cookies(url, [value])
        self._login: HeaderLogin | LoginSession | None = None
        if auth := credentials.auth:
            kind = LoginSession if auth.has_session else HeaderLogin
            fields = dict(handed_over.get("login", {}))
            if "witnesses" in fields:  # A frontier from before an upgrade has this key.
                fields["test_pages"] = fields.pop("witnesses")
            self._login = kind(**fields)

    @property
    def secrets(self) -> Mapping[str, str]:
        """Return the crawler's secrets by their variables' names, or raise SecretMissing."""
        return self._credentials.secrets

    def handover_state(self) -> dict[str, object]:
        return {
            "cookies": list(self._latest_cookies.values()),
            "login": self._login and asdict(self._login),
        }

    def is_own_origin(self, url: str) -> bool:
        """Tell whether the crawler's credentials may be sent to this URL."""
        return url in self._credentials.own_origins

    def login_for(self, url: str) -> HeaderLogin | LoginSession | None:
        return self._login if self._login and self.is_own_origin(url) else None

    def headers_for(self, url: str) -> dict[str, str]:
        """Return the login's headers, if they may go to this URL. Raise SecretMissing."""
        auth, login = self._credentials.auth, self.login_for(url)
        if not (auth and login):
            return {}
        token = isinstance(login, LoginSession) and login.token
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        return auth.request_headers(self.secrets) | bearer

    def storage_for(self, url: str) -> dict[str, dict[str, dict[str, str]]]:
        """Return what a login in the browser left in its local and session storage."""
        login = self.login_for(url)
        return login.storage if isinstance(login, LoginSession) else {}

    def may_render(self, url: str) -> bool:
        """Tell whether the options allow it, or leave it open and the login needed a browser."""
        options, login = self._credentials.options, self.login_for(url)
        by_browser = isinstance(login, LoginSession) and login.by_browser
        return options.may_render or (by_browser and options.render is None)

    def masked(self, text: str) -> str:
        """Hide the credentials in words from a site, which may repeat what it was sent."""
        auth = self._credentials.auth
        assert auth is not None
        values = [self.shared_token.value]
        with suppress(SecretMissing):
            values += [self.secrets.get(variable, "").strip() for variable in auth.variables]
            sent = auth.request_headers(self.secrets).get("Authorization", "")
            values.append(sent.partition(" ")[2])
        values += [quote_plus(value, errors="replace") for value in values]
        values.append(auth.username or auth.client_id or "")
        for value in sorted(filter(None, values), key=len, reverse=True):
            # A short one is hidden only as a whole word, since other words may hold it by chance.
            pattern = re.escape(value) if len(value) > 7 else rf"(?<!\w){re.escape(value)}(?!\w)"
            text = re.sub(pattern, "***", text)
        return text

    def cookies_for(self, url: str) -> dict[str, str]:
        if not self._credentials.has_cookies:
            return {}
        cookies = self._credentials.jar.filter_cookies(_parsed(url))
        return {cookie.key: cookie.coded_value for cookie in cookies.values()}

    def cookies_for_scripts(self, url: str) -> dict[str, str]:
        cookies = self.cookies_for(url)
        hidden = {c.key for c in self._credentials.jar if c["httponly"]} if cookies else ()
        return {name: value for name, value in cookies.items() if name not in hidden}

    def accept_cookies(self, url: str, values: Iterable[str]) -> None:
        url, latest = url.partition("?")[0], self._latest_cookies
        for value in values:
            if len(value) <= _LONGEST_COOKIE:
                self._credentials.jar.update_cookies_from_headers([value], _parsed(url))
                self._credentials.has_cookies = True
                pair, *attributes = value.replace(" ", "").split(";")
                place = [a for a in attributes if a.lower().startswith(("domain=", "path="))]
                name = " ".join([url.split("/")[2], pair.partition("=")[0], *place])
                latest.pop(name, None)
                latest[name] = (url, value)
        while len(latest) > _MOST_HANDED_OVER:
            del latest[next(iter(latest))]


def _parsed(url: str) -> URL:
    from yarl import URL

    return URL(url, encoded=True)
