"""The cookies and the login that an execution has on a site. They move with the site's lease."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.policy.logins import FormSession, HeaderLogin, OwnOrigins
from crawlerproj.stores.secret_encryption import secrets_of

if TYPE_CHECKING:
    from aiohttp import CookieJar
    from yarl import URL

logging.getLogger("aiohttp.internal").setLevel(logging.ERROR)  # It warns of every odd cookie.

_LONGEST_COOKIE = 5000
_MOST_HANDED_OVER = 100


class Credentials:
    """Holds what one execution shares between its sites: the secrets and the cookie jar."""

    def __init__(self, crawler: Crawler, start_urls: Iterable[str], settings: Settings) -> None:
        self._crawler = crawler
        self._settings = settings
        self.auth = crawler.options.auth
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
        self.rejected_validators = 0  # So many pages were served only to a plain request.
        self._latest_cookies: dict[str, tuple[str, str]] = {}  # Each has its URL and Set-Cookie.
        for url, value in handed_over.get("cookies", ()):
            self.accept_cookies(url, [value])
        self._login: HeaderLogin | FormSession | None = None
        if auth := credentials.auth:
            kind = FormSession if auth.is_form else HeaderLogin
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

    def login_for(self, url: str) -> HeaderLogin | FormSession | None:
        return self._login if self._login and self.is_own_origin(url) else None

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
