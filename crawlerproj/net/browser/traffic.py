"""Answers, relays or blocks each request of one page, and measures the page's own running time."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from crawlerproj.core.policy.load_more import only_reads
from crawlerproj.net.browser import header_filter
from crawlerproj.net.browser.browser_contract import BrowserRequest, FetchCallback, Reply
from crawlerproj.net.browser.polling import Polling
from crawlerproj.net.browser.script_cache import ScriptCache

if TYPE_CHECKING:
    from playwright.async_api import Page, Request, Route

MOST_REQUESTS = 100
_METHODS = ("GET", "HEAD", "POST")


class Traffic:
    def __init__(
        self, document: Reply | None, fetch: FetchCallback, scripts: ScriptCache, cache_key: str
    ) -> None:
        self.went_to: str | None = None
        self.failure: BaseException | None = None  # The exception that the fetch callback raised.
        self.pending = 0
        self.answered = 0
        self.server_cookies: set[tuple[str, str]] = set()
        self._document = document
        self._fetch, self._scripts, self._cache_key = fetch, scripts, cache_key
        self._relayed_count = 0
        self._polling = Polling()
        self._reads_only = False
        self._tasks: set[asyncio.Task[Any]] = set()
        self._unanswered: set[Route] = set()
        self._stopped = False
        self._used_s = 0.0
        self._running_since = time.monotonic()

    @property
    def used_s(self) -> float:
        """Return the elapsed time, without the time that the page spent waiting for the crawler."""
        return self._used_s + (0 if self.pending else time.monotonic() - self._running_since)

    def expect_more(self, *, reads_only: bool) -> None:
        """Note that the page was scrolled or pressed, so its next request is no polling."""
        self._polling = Polling()
        self._reads_only |= reads_only

    def take(self, page: Page, route: Route) -> None:
        self._unanswered.add(route)
        if not self._stopped:
            task = asyncio.create_task(self._answer(page, route))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def stop(self) -> None:
        """Cancel all requests.

        After this, no call of the fetch callback is running or will begin.
        """
        self._stopped = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def drop_unanswered(self) -> None:
        """Abort all unanswered requests.

        Playwright keeps a task for each, even after the page has closed.
        """
        await asyncio.gather(*(route.abort() for route in self._unanswered), return_exceptions=True)

    async def _answer(self, page: Page, route: Route) -> None:
        from playwright.async_api import Error

        request = route.request
        with suppress(Error):  # The page has closed, or has abandoned the request.
            if not _is_from(page, request):
                await route.abort("aborted")
            elif request.is_navigation_request():
                await self._navigate(route)
            elif request.resource_type == "stylesheet":
                await self._style(route)
            elif _is_wanted(request):
                await self._relay(route)
            else:
                await route.abort("aborted")
        self._unanswered.discard(route)

    async def _style(self, route: Route) -> None:
        await route.fulfill(content_type="text/css", body="")

    async def _navigate(self, route: Route) -> None:
        document, self._document = self._document, None
        if document is not None:
            sent = await asyncio.to_thread(header_filter.of_the_document, document)
            await route.fulfill(status=200, headers=sent, body=document.body)
            return
        if route.request.method == "GET":
            self.went_to = self.went_to or route.request.url
        # Any other abort reason would replace the page with an error page.
        await route.abort("aborted")

    async def _relay(self, route: Route) -> None:
        request = route.request
        sent = header_filter.for_the_crawler(request.headers)
        relayed = BrowserRequest(request.method, request.url, sent, request.post_data_buffer or b"")
        if self._reads_only and not only_reads(relayed.method, relayed.url, relayed.body):
            await route.abort("failed")
            return
        is_script = request.resource_type in ("script", "stylesheet")
        if not self._polling.admits(relayed, time.monotonic(), is_script=is_script):
            # A polling request is left hanging, because a failure could make the page show an
            # error. A script is failed instead, because it would hold up the page's load.
            if not is_script:
                await asyncio.Event().wait()
            await route.abort("failed")
            return
        with self._waiting():
            if is_script:
                reply = await self._scripts.get(self._cache_key, relayed, self._fetch_by_crawler)
            else:
                reply = await self._fetch_by_crawler(relayed)
        if reply is None:
            await route.abort("failed")
            return
        replied = header_filter.for_the_browser(reply)
        for line in replied.get("set-cookie", "").splitlines():
            name, _, value = line.partition(";")[0].partition("=")
            self.server_cookies.add((name.strip(), value.strip()))
        await route.fulfill(status=reply.status, headers=replied, body=reply.body)

    async def _fetch_by_crawler(self, relayed: BrowserRequest) -> Reply | None:
        if self._relayed_count >= MOST_REQUESTS or self.failure is not None:
            return None
        self._relayed_count += 1
        try:
            return await self._fetch(relayed)
        except (Exception, asyncio.CancelledError) as error:
            if self._stopped:
                raise
            self.failure = self.failure or error
            return None

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._used_s = self.used_s
        self.pending += 1
        try:
            yield
        finally:
            self.pending -= 1
            self.answered += 1
            self._running_since = time.monotonic()


def _is_from(page: Page, request: Request) -> bool:
    from playwright.async_api import Error

    try:
        return request.frame == page.main_frame
    except Error:  # The request is from a popup that is just opening, or from a service worker.
        return False


def _is_wanted(request: Request) -> bool:
    return (
        request.resource_type in ("script", "fetch", "xhr")
        and request.method in _METHODS
        and request.url.startswith(("http://", "https://"))
        and "sec-purpose" not in request.headers  # This header marks a prefetch.
        and request.headers.get("accept") != "text/event-stream"
    )
