"""Shares one Chromium within the process, and runs it only while pages need it."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from crawlerproj.core.policy.fair_shares import Account
from crawlerproj.net.browser.browser_contract import (
    SOLE_OWNER,
    Cookies,
    FetchCallback,
    Rendered,
    RenderFailed,
    Reply,
    Storage,
)
from crawlerproj.net.browser.chromium import Chromium, first_line
from crawlerproj.net.browser.login_page import LoginPage
from crawlerproj.net.browser.login_traffic import LoginTraffic
from crawlerproj.net.browser.page_job import PageJob, Result
from crawlerproj.net.browser.page_load import Rendering
from crawlerproj.net.browser.page_slots import PageSlots
from crawlerproj.net.browser.script_cache import ScriptCache
from crawlerproj.net.browser.traffic import Traffic

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

IDLE_S = 60.0
# A browser that takes longer to open or close an empty page is replaced.
_STUCK_S = 30


class Browser:
    def __init__(
        self, path: str | None, *, sandbox: bool, user_agent: str, most_pages: int = 4
    ) -> None:
        self._path, self._sandbox, self._user_agent = path, sandbox, user_agent
        self._slots = PageSlots(most_pages)
        self._scripts = ScriptCache()
        self._chromium: Chromium | None = None
        self._changing = asyncio.Lock()
        self._idle: asyncio.Task[None] | None = None

    async def render(
        self,
        url: str,
        document: Reply,
        fetch: FetchCallback,
        *,
        timeout_s: float,
        cookies: Mapping[str, str],
        cache_key: str,
        most_bytes: int,
        storage: Storage | None = None,
        owner: Account = SOLE_OWNER,
    ) -> Rendered:
        """Run the scripts of `document`, already fetched from `url`, in a fresh context.

        Calls of `fetch` may overlap. Those still running at the end are cancelled and awaited.
        """
        traffic = Traffic(document, fetch, self._scripts, cache_key)
        job = Rendering(
            url, traffic, timeout_s, cookies=cookies, storage=storage, most_bytes=most_bytes
        )
        return await self._run(job, owner)

    async def log_in(
        self,
        url: str,
        fetch: FetchCallback,
        cookies: Cookies,
        steps: Callable[[LoginPage], Awaitable[None]],
        *,
        timeout_s: float,
        cache_key: str,
        owner: Account = SOLE_OWNER,
    ) -> None:
        """Open a login page in a fresh context, and run `steps` on it. It may navigate."""
        traffic = LoginTraffic(fetch, cookies, self._scripts, cache_key)
        await self._run(LoginPage(url, traffic, timeout_s, steps), owner)

    async def _run(self, job: PageJob[Result], owner: Account) -> Result:
        try:
            async with self._slots.taken(owner):
                self._cancel_idle()
                # A cancelled render must not leave a half-started browser without an owner.
                chromium = await asyncio.shield(self._running())
                return await self._in_a_fresh_context(chromium, job)
        finally:
            if self._slots.empty:
                self._cancel_idle()
                self._idle = asyncio.create_task(self._stop_when_idle())

    async def close(self) -> None:
        """Stop Chromium. Running renders fail, and a later render starts it again."""
        self._cancel_idle()
        await self._stop()

    async def _in_a_fresh_context(self, chromium: Chromium, job: PageJob[Result]) -> Result:
        opening = asyncio.create_task(
            chromium.browser.new_context(
                user_agent=self._user_agent, service_workers="block", accept_downloads=False
            )
        )
        try:
            try:
                async with asyncio.timeout(_STUCK_S):
                    page, session = await job.prepare(await asyncio.shield(opening))
            except Exception as error:
                chromium.stuck = True
                raise RenderFailed(f"The browser opened no page: {first_line(error)}") from error
            return await job.run(page, session)
        finally:
            await asyncio.shield(_clean_up(chromium, opening, job.traffic))

    async def _running(self) -> Chromium:
        async with self._changing:
            if self._chromium is not None and not self._chromium.usable:
                await self._chromium.stop()
                self._chromium = None
            if self._chromium is None:
                self._chromium = await Chromium.start(self._path, sandbox=self._sandbox)
            return self._chromium

    async def _stop(self) -> None:
        async with self._changing:
            chromium, self._chromium = self._chromium, None
            if chromium is not None:
                await chromium.stop()

    async def _stop_when_idle(self) -> None:
        await asyncio.sleep(IDLE_S)
        await asyncio.shield(self._stop())

    def _cancel_idle(self) -> None:
        if self._idle is not None:
            self._idle.cancel()


async def _clean_up(
    chromium: Chromium, opening: asyncio.Task[BrowserContext], traffic: Traffic
) -> None:
    await traffic.stop()
    try:
        async with asyncio.timeout(_STUCK_S):
            try:
                await (await opening).close()
            finally:
                await traffic.drop_unanswered()
    except Exception:
        chromium.stuck = True
