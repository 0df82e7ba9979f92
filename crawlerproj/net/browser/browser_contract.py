"""The messages and errors that pass between the crawler and the browser."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crawlerproj.core.model.errors import CrawlerprojError


@dataclass(frozen=True, slots=True)
class BrowserRequest:
    method: str
    url: str
    headers: list[tuple[str, str]]
    body: bytes


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes  # The body's Content-Encoding is already decoded.


# A callback that returns None aborts that one request. An exception ends the render and propagates.
FetchCallback = Callable[[BrowserRequest], Awaitable[Reply | None]]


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
