"""Takes one page from its fetched HTML to a settled DOM."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.net.browser.browser_contract import Rendered, RenderFailed, RenderTimeout
from crawlerproj.net.browser.chromium import first_line
from crawlerproj.net.browser.dom import PRELUDE, Dom
from crawlerproj.net.browser.expansion import Expansion
from crawlerproj.net.browser.idleness import POLL_EVERY_S, Idleness
from crawlerproj.net.browser.traffic import Traffic

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page

LONGEST_SETTLING_S = 5.0
# Settling may take this share of the timeout, which leaves the rest for the snapshot.
_SETTLING_SHARE = 0.7


@dataclass
class Rendering:
    url: str
    traffic: Traffic
    cookies: Mapping[str, str]
    timeout_s: float
    most_bytes: int
    _crashed: bool = False
    _began_s: float = 0

    async def prepare(self, context: BrowserContext) -> tuple[Page, CDPSession]:
        """Open a page and set up its cookies and request interception, before any script runs."""
        from playwright.async_api import Error

        await context.add_init_script(PRELUDE)
        for name, value in self.cookies.items():
            with suppress(Error):  # Chromium is stricter about cookies than the crawler.
                root = urljoin(self.url, "/")
                await context.add_cookies([{"name": name, "value": value, "url": root}])
        page = await context.new_page()
        # Playwright dismisses dialogs as long as nobody listens for them.
        page.on("crash", self._note_crash)
        page.on("close", self._note_crash)
        await context.route("**/*", lambda route: self.traffic.take(page, route))
        return page, await context.new_cdp_session(page)

    async def run(self, page: Page, session: CDPSession) -> Rendered:
        self._began_s = self.traffic.used_s
        work = asyncio.create_task(self._render(page, session))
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

    @property
    def _used_s(self) -> float:
        return self.traffic.used_s - self._began_s

    def _note_crash(self, _: Page) -> None:
        self._crashed = True

    async def _render(self, page: Page, session: CDPSession) -> Rendered:
        try:
            await page.goto(self.url, wait_until="commit", timeout=0)
            dom = await Dom.watch(session)
            html = await self._settle(dom)
            went_to, extent = self.traffic.went_to, await dom.extent()
            if went_to is None:
                until_s = self._began_s + self.timeout_s * _SETTLING_SHARE
                html = await Expansion(dom, self.traffic, until_s, self.most_bytes).of(html, extent)
            jar = await page.context.cookies(self.url)
        except RenderFailed:
            raise
        except Exception as error:  # Playwright raises a bare Exception when its driver is gone.
            # The rest of Playwright's message may hold a URL with a secret in it.
            cause = first_line(error).partition(" at http")[0]
            raise RenderFailed(f"The browser lost the page: {cause}") from error
        known = self.traffic.server_cookies | set(self.cookies.items())
        found = {(cookie["name"], cookie["value"]) for cookie in jar}
        return Rendered(html, went_to, dict(sorted(found - known)), extent.location)

    async def _settle(self, dom: Dom) -> bytes:
        traffic = self.traffic
        loaded_s, idleness = math.inf, Idleness(traffic)
        while traffic.went_to is None:
            loaded, changes = await dom.progress()
            if loaded:
                loaded_s = min(loaded_s, self._used_s)
            if self._used_s >= min(loaded_s + LONGEST_SETTLING_S, self.timeout_s * _SETTLING_SHARE):
                break
            if idleness.begins(loaded, changes):
                html = await dom.snapshot(self.most_bytes)
                if not await asyncio.to_thread(_is_empty_shell, html) and not traffic.pending:
                    return html
            await asyncio.sleep(POLL_EVERY_S)
        return await dom.snapshot(self.most_bytes)


def _is_empty_shell(html: bytes) -> bool:
    return needs_javascript(parse(html))
