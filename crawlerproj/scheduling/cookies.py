"""An execution's cookies, which follow a site's lease from worker to worker."""

import logging
from collections.abc import Iterable

from aiohttp import CookieJar
from yarl import URL

logging.getLogger("aiohttp.internal").setLevel(logging.ERROR)  # It warns of every odd cookie.

_LONGEST_COOKIE = 5000
_MOST_PASSED_ON = 100

CookieLog = dict[str, tuple[str, str]]  # The latest URL and Set-Cookie value for each cookie.


class Cookies:
    def __init__(self) -> None:
        self._jar = CookieJar(unsafe=True, quote_cookie=False)  # "unsafe" admits IP addresses.

    def for_url(self, url: str) -> dict[str, str]:
        if not len(self._jar):
            return {}
        cookies = self._jar.filter_cookies(URL(url, encoded=True))
        return {cookie.key: cookie.coded_value for cookie in cookies.values()}

    def for_scripts(self, url: str) -> dict[str, str]:
        hidden = {cookie.key for cookie in self._jar if cookie["httponly"]}
        return {name: value for name, value in self.for_url(url).items() if name not in hidden}

    def accept(self, url: str, values: Iterable[str], log: CookieLog) -> None:
        url = url.partition("?")[0]
        for value in values:
            if len(value) <= _LONGEST_COOKIE:
                self._jar.update_cookies_from_headers([value], URL(url, encoded=True))
                pair, *attributes = value.replace(" ", "").split(";")
                place = [a for a in attributes if a.lower().startswith(("domain=", "path="))]
                name = " ".join([url.split("/")[2], pair.partition("=")[0], *place])
                log.pop(name, None)
                log[name] = (url, value)
        while len(log) > _MOST_PASSED_ON:
            del log[next(iter(log))]
