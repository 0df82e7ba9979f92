"""Looks at a login page, fills it in and submits it, as a person would."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from crawlerproj.net.browser.browser_contract import Storage
from crawlerproj.net.browser.dom import Dom
from crawlerproj.net.browser.idleness import POLL_EVERY_S, Idleness
from crawlerproj.net.browser.login_controls import CONTROLS
from crawlerproj.net.browser.login_traffic import LoginTraffic
from crawlerproj.net.browser.page_job import PageJob, lost_page

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, ElementHandle, Page

_LONGEST_WAIT_S = 6
_MOST_BYTES = 10_000_000
_STORAGE = """JSON.stringify({[location.origin]: {
  localStorage: {...localStorage}, sessionStorage: {...sessionStorage}}})"""


@dataclass(frozen=True, slots=True)
class Screen:
    url: str
    asks_name: bool = False
    asks_password: bool = False
    asks_code: bool = False
    lines: tuple[str, ...] = ()


class LoginPage(PageJob[None]):
    traffic: LoginTraffic
    _page: Page
    _session: CDPSession

    def __init__(
        self,
        url: str,
        traffic: LoginTraffic,
        timeout_s: float,
        steps: Callable[[LoginPage], Awaitable[None]],
    ) -> None:
        super().__init__(url, traffic, timeout_s)
        self._steps = steps
        self._names: list[str | None] = [None, None]

    def name_fields(self, username: str | None, password: str | None) -> None:
        self._names = [username, password]

    async def look(self, is_awaited: Callable[[Screen], bool]) -> Screen:
        """Return the screen once it is idle and the awaited one, or else after some seconds."""
        from playwright.async_api import Error

        until_s = self._used_s + min(_LONGEST_WAIT_S, self.timeout_s / 4)
        idleness, screen = Idleness(self.traffic), Screen(self.url)
        while self._used_s < until_s:
            loaded = False
            with suppress(Error):  # The page is being replaced by the next one.
                loaded, name, password, code, text = await self._ask("seen")
                lines = tuple(filter(None, map(str.strip, text.splitlines())))
                screen = Screen(self._page.url, name, password, code, lines)
            if idleness.begins(loaded, hash(screen)) and is_awaited(screen):
                break
            await asyncio.sleep(POLL_EVERY_S)
        await self.traffic.take_cookies(screen.url)
        return screen

    async def fill(self, username: str, password: str, fields: Mapping[str, str]) -> list[str]:
        """Fill in what the screen asks for. Return the names of the `fields` that it has."""
        for control, value in (("name", username), ("password", password)):
            if element := await self._element(control):
                await element.fill(value)
                await element.press("End")  # Some forms enable their button only after a key.
        return [name for name in fields if await self._ask("set(...more)", name, fields[name])]

    async def submit(self) -> None:
        self.traffic.expect_more(reads_only=False)
        if button := await self._element("button()"):
            await button.wait_for_element_state("enabled", timeout=_LONGEST_WAIT_S * 1000)
            await button.dispatch_event("click")  # A real click could land on a cookie banner.
        else:
            await self._page.keyboard.press("Enter")

    async def html(self) -> bytes:
        return await (await Dom.watch(self._session)).snapshot(_MOST_BYTES)

    async def storage(self) -> Storage:
        storage: Storage = json.loads(await self._page.evaluate(_STORAGE))
        return storage

    async def _ask(self, member: str, *more: str) -> Any:
        script = f"([names, more]) => ({CONTROLS})(names).{member}"
        return await self._page.evaluate(script, [self._names, list(more)])

    async def _element(self, member: str) -> ElementHandle | None:
        script = f"(names) => ({CONTROLS})(names).{member}"
        return (await self._page.evaluate_handle(script, self._names)).as_element()

    async def _work(self, page: Page, session: CDPSession) -> None:
        from playwright.async_api import Error

        self._page, self._session, self.traffic.context = page, session, page.context
        try:
            await page.goto(self.url, wait_until="commit", timeout=0)
            await self._steps(self)
        except Error as error:
            raise lost_page(error) from None  # Playwright's own message may quote the password.
