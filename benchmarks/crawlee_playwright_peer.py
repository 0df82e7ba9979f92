"""Crawlee's PlaywrightCrawler: it obeys robots.txt, follows links, and keeps each page's DOM.

Usage: .venv-crawlee-playwright/bin/python -m benchmarks.crawlee_playwright_peer URL BROWSER OUTPUT.
The pages stay in memory until the end, when they are written to OUTPUT as JSON.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from crawlee.configuration import Configuration
from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient

# Chromium calls its makers by itself, and a benchmark stays on loopback.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1"


async def crawl(url, chromium):
    pages = {}
    crawler = PlaywrightCrawler(
        configuration=Configuration(log_level="ERROR"),
        storage_client=MemoryStorageClient(),
        browser_launch_options={
            "executable_path": chromium,
            "chromium_sandbox": os.geteuid() != 0,
            "args": [LOOPBACK_ONLY, "--no-proxy-server"],
        },
        respect_robots_txt_file=True,
    )

    @crawler.router.default_handler
    async def read(context):
        await context.page.wait_for_selector("main p", state="attached")
        pages[context.request.url] = await context.page.content()
        await context.enqueue_links()

    await crawler.run([url])
    return pages


if __name__ == "__main__":
    Path(sys.argv[3]).write_text(json.dumps(asyncio.run(crawl(*sys.argv[1:3]))))
