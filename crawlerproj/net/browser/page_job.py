"""Opens one page, and runs some work on it until that ends, crashes or takes too long."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, TypeVar

from crawlerproj.net.browser.browser_contract import RenderFailed, RenderTimeout
from crawlerproj.net.browser.chromium import first_line
from crawlerproj.net.browser.dom import PRELUDE
from crawlerproj.net.browser.idleness import POLL_EVERY_S
from crawlerproj.net.browser.traffic import Traffic

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page

Result = TypeVar("Result")


class PageJob(ABC, Generic[Result]):
    def __init__(self, url: str, traffic: Traffic, timeout_s: float) -> None:
        self.url, self.traffic, self.timeout_s = url, traffic, timeout_s
        self._crashed = False
        self._began_s = 0.0

    async def prepare(self, context: BrowserContext) -> tuple[Page, CDPSession]:
        """Open a page and set up its request interception, before any script runs."""
        await context.add_init_script(PRELUDE)
        page = await context.new_page()
        # Playwright dismisses dialogs as long as nobody listens for them.
        page.on("crash", self._note_crash)
        page.on("close", self._note_crash)
        await context.route("**/*", lambda route: self.traffic.take(page, route))
        return page, await context.new_cdp_session(page)

    async def run(self, page: Page, session: CDPSession) -> Result:
        self._began_s = self.traffic.used_s
        work = asyncio.create_task(self._work(page, session))
        try:
            while True:
                await asyncio.wait([work], timeout=POLL_EVERY_S)
                if self.traffic.failure is not None:
                    raise self.traffic.failure
                if work.done():
                    return work.result()
                if self._crashed:
                    raise RenderFailed("The page crashed the browser or ran out of memory.")
                if self._used_s > self.timeout_s:
                    raise RenderTimeout(f"The page's scripts ran for over {self.timeout_s:g} s.")
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    @abstractmethod
    async def _work(self, page: Page, session: CDPSession) -> Result: ...

    @property
    def _used_s(self) -> float:
        return self.traffic.used_s - self._began_s

    def _note_crash(self, _: Page) -> None:
        self._crashed = True


def lost_page(error: Exception) -> RenderFailed:
    # The rest of Playwright's message may hold a URL with a secret in it.
    return RenderFailed(f"The browser lost the page: {first_line(error).partition(' at http')[0]}")
