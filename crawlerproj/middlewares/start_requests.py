"""Keeps a long or endless `start` from holding the event loop, and with it the leases."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from crawlerproj.engine.internals import is_closing
from crawlerproj.middlewares.subrequest_sender import CrawlerBound


class StartRequestsMiddleware(CrawlerBound):
    """While it is busy or closing, Scrapy's engine reads `start` without ever pausing."""

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in start:
            yield output
            await asyncio.sleep(0)
            if is_closing(self._crawler):
                return
