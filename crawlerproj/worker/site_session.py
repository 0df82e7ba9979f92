"""An execution's cookies, which follow a site's lease from worker to worker."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aiohttp import CookieJar
    from yarl import URL

logging.getLogger("aiohttp.internal").setLevel(logging.ERROR)  # It warns of every odd cookie.

_LONGEST_COOKIE = 5000
_MOST_PASSED_ON = 100

CookieLog = dict[str, tuple[str, str]]  # The latest URL and Set-Cookie value for each cookie.


class Cookies:
    def __init__(self) -> None:
        self._any = False

    @cached_property
    def _jar(self) -> CookieJar:
        from aiohttp import CookieJar  # It takes a while to import, and many sites set no cookie.

        return CookieJar(unsafe=True, quote_cookie=False)  # "unsafe" admits IP addresses.

    def for_url(self, url: str) -> dict[str, str]:
        if not self._any:
            return {}
        cookies = self._jar.filter_cookies(_parsed(url))
        return {cookie.key: cookie.coded_value for cookie in cookies.values()}

    def for_scripts(self, url: str) -> dict[str, str]:
        hidden = {c.key for c in self._jar if c["httponly"]} if self._any else ()
        return {name: value for name, value in self.for_url(url).items() if name not in hidden}

    def accept(self, url: str, values: Iterable[str], log: CookieLog) -> None:
        url = url.partition("?")[0]
        for value in values:
            if len(value) <= _LONGEST_COOKIE:
                self._jar.update_cookies_from_headers([value], _parsed(url))
                self._any = True
                pair, *attributes = value.replace(" ", "").split(";")
                place = [a for a in attributes if a.lower().startswith(("domain=", "path="))]
                name = " ".join([url.split("/")[2], pair.partition("=")[0], *place])
                log.pop(name, None)
                log[name] = (url, value)
        while len(log) > _MOST_PASSED_ON:
            del log[next(iter(log))]


def _parsed(url: str) -> URL:
    from yarl import URL

    return URL(url, encoded=True)
