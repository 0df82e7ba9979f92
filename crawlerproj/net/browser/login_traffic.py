"""The requests of a login page, which may navigate, and whose cookies are the crawl's."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from crawlerproj.net.browser import header_filter
from crawlerproj.net.browser.browser_contract import BrowserRequest, Cookies, FetchCallback, Reply
from crawlerproj.net.browser.script_cache import ScriptCache
from crawlerproj.net.browser.traffic import Traffic

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Route


class LoginTraffic(Traffic):
    context: BrowserContext

    def __init__(
        self, fetch: FetchCallback, cookies: Cookies, scripts: ScriptCache, cache_key: str
    ) -> None:
        super().__init__(None, self._fetch_with_cookies, scripts, cache_key)
        self._send, self._cookies = fetch, cookies
        self._shared: dict[tuple[str | None, str], str] = {}  # Both sides have these cookies.
        self._redirected: Reply | None = None

    async def take_cookies(self, url: str) -> None:
        """Give the crawl the cookies for this URL that scripts have set."""
        for cookie in await self.context.cookies(url):
            name, value, domain = cookie["name"], cookie["value"], cookie["domain"]
            if self._is_news(url, name, value):
                wide = f"; Domain={domain}" if domain.startswith(".") else ""
                self._cookies.accept_cookies(url, [f"{name}={value}; Path={cookie['path']}{wide}"])

    async def _give_cookies(self, url: str) -> None:
        from playwright.async_api import Error

        for name, value in self._cookies.cookies_for_scripts(url).items():
            if self._is_news(url, name, value):
                with suppress(Error):  # Chromium is stricter about cookies than the crawler.
                    root = urljoin(url, "/")
                    await self.context.add_cookies([{"name": name, "value": value, "url": root}])

    def _is_news(self, url: str, name: str, value: str) -> bool:
        key = (urlsplit(url).hostname, name)
        known, self._shared[key] = self._shared.get(key), value
        return known != value

    async def _fetch_with_cookies(self, request: BrowserRequest) -> Reply | None:
        await self.take_cookies(request.url)
        if (reply := await self._send(request)) is None:
            return None
        await self._give_cookies(reply.url or request.url)
        return replace(reply, headers=[h for h in reply.headers if h[0].lower() != "set-cookie"])

    async def _style(self, route: Route) -> None:
        await self._relay(route)  # Styles decide which of a form's steps is shown.

    async def _navigate(self, route: Route) -> None:
        request = route.request
        reply, self._redirected = self._redirected, None
        if reply is None:
            sent, body = header_filter.for_the_crawler(request.headers), request.post_data_buffer
            asked = BrowserRequest(
                request.method, request.url, sent, body or b"", is_navigation=True
            )
            with self._waiting():
                reply = await self._fetch_by_crawler(asked)
            if reply and reply.url not in ("", request.url):
                # The browser would follow a real redirect by itself, past the interception.
                self._redirected, target = reply, json.dumps(reply.url).replace("<", "\\u003c")
                script = f"<script>location.replace({target})</script>"
                return await route.fulfill(content_type="text/html", body=script)
        if reply is None or reply.status == 204:
            return await route.abort("aborted")
        self.expect_more(reads_only=False)
        headers = header_filter.of_the_document(reply)
        return await route.fulfill(status=200, headers=headers, body=reply.body)
