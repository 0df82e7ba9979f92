"""The messages and errors that pass between the crawler and the browser."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.policy.fair_shares import Account

SOLE_OWNER = Account("", "")  # It stands in where the browser is not shared.


@dataclass(frozen=True, slots=True)
class BrowserRequest:
    method: str
    url: str
    headers: list[tuple[str, str]]
    body: bytes
    is_navigation: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes  # The body's Content-Encoding is already decoded.
    url: str = ""  # Where the redirects ended. Only a login page needs it.


# A callback that returns None aborts that one request. An exception ends the render and propagates.
FetchCallback = Callable[[BrowserRequest], Awaitable[Reply | None]]
# By origin, the items of "localStorage" and "sessionStorage".
Storage = dict[str, dict[str, dict[str, str]]]


class Cookies(Protocol):
    def cookies_for_scripts(self, url: str) -> dict[str, str]: ...
    def accept_cookies(self, url: str, values: Iterable[str]) -> None: ...


@dataclass(frozen=True, slots=True)
class Rendered:
    html: bytes  # UTF-8
    went_to: str | None  # Where the page tried to navigate.
    cookies: dict[str, str]  # The cookies that the page's scripts set or changed.
    location: str = ""  # The page's URL once it had settled, which a router may have replaced.


class NoBrowser(CrawlerprojError):
    """No page can be rendered on this machine. The message says what to do."""


class RenderTimeout(CrawlerprojError):
    pass


class RenderFailed(CrawlerprojError):
    def __init__(self, message: str, *, too_large: bool = False) -> None:
        super().__init__(message)
        self.too_large = too_large
