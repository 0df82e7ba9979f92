"""Caches scripts, so that a crawl fetches a site's bundle once."""

import asyncio
from collections import OrderedDict

from crawlerproj.net.browser.browser_contract import BrowserRequest, FetchCallback, Reply

# A key holds the crawl, the URL, and the Origin that the reply's CORS headers may depend on.
_Key = tuple[str, str, str | None]


class ScriptCache:
    def __init__(self, most_bytes: int = 50_000_000) -> None:
        self._room = self._most_bytes = most_bytes
        self._kept: OrderedDict[_Key, Reply] = OrderedDict()
        self._in_flight: dict[_Key, asyncio.Event] = {}

    async def get(
        self, cache_key: str, request: BrowserRequest, fetch: FetchCallback
    ) -> Reply | None:
        key = (cache_key, request.url, dict(request.headers).get("Origin"))
        # Failures are not shared: if the request in flight fails, each waiting page sends its own.
        while key in self._in_flight:
            await self._in_flight[key].wait()
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key]
        self._in_flight[key] = asyncio.Event()
        try:
            reply = await fetch(request)
            if reply is not None and reply.status == 200:
                self._keep(key, reply)
            return reply
        finally:
            self._in_flight.pop(key).set()

    def _keep(self, key: _Key, reply: Reply) -> None:
        if _size(key, reply) > self._most_bytes:
            return
        self._kept[key] = reply
        self._room -= _size(key, reply)
        while self._room < 0:
            self._room += _size(*self._kept.popitem(last=False))


def _size(key: _Key, reply: Reply) -> int:
    headers = sum(len(name) + len(value) + 150 for name, value in reply.headers)
    return len(reply.body) + len(key[1]) + headers + 500
