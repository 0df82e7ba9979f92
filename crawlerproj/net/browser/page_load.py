"""Takes one page from its fetched HTML to a settled DOM."""

from __future__ import annotations

import asyncio
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.net.browser.browser_contract import Rendered, RenderFailed, Storage
from crawlerproj.net.browser.dom import Dom
from crawlerproj.net.browser.expansion import Expansion
from crawlerproj.net.browser.idleness import POLL_EVERY_S, Idleness
from crawlerproj.net.browser.page_job import PageJob, lost_page
from crawlerproj.net.browser.traffic import Traffic

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page

LONGEST_SETTLING_S = 5.0
# Settling may take this share of the timeout, which leaves the rest for the snapshot.
_SETTLING_SHARE = 0.7
_RESTORE = """(origins) => {
  for (const [area, items] of Object.entries(origins[location.origin] ?? {}))
    for (const [key, value] of Object.entries(items)) window[area].setItem(key, value);
}"""


class Rendering(PageJob[Rendered]):
    def __init__(
        self,
        url: str,
        traffic: Traffic,
        timeout_s: float,
        *,
        cookies: Mapping[str, str],
        storage: Storage | None,
        most_bytes: int,
    ) -> None:
        super().__init__(url, traffic, timeout_s)
        self.cookies, self.storage, self.most_bytes = cookies, storage, most_bytes

    async def prepare(self, context: BrowserContext) -> tuple[Page, CDPSession]:
        from playwright.async_api import Error

        for name, value in self.cookies.items():
            with suppress(Error):  # Chromium is stricter about cookies than the crawler.
                root = urljoin(self.url, "/")
                await context.add_cookies([{"name": name, "value": value, "url": root}])
        if self.storage:
            await context.add_init_script(f"({_RESTORE})({json.dumps(self.storage)})")
        return await super().prepare(context)

    async def _work(self, page: Page, session: CDPSession) -> Rendered:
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
            raise lost_page(error) from error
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
