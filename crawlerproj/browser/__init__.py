"""Runs a page's scripts in Chromium, which reaches the network only through a callback."""

from crawlerproj.browser.chromium import find_chromium, ready_chromium
from crawlerproj.browser.messages import (
    Ask,
    Fetch,
    NoBrowser,
    Rendered,
    RenderFailed,
    RenderTimeout,
    Reply,
)
from crawlerproj.browser.pool import Browser

__all__ = [
    "Ask",
    "Browser",
    "Fetch",
    "NoBrowser",
    "RenderFailed",
    "RenderTimeout",
    "Rendered",
    "Reply",
    "find_chromium",
    "ready_chromium",
]
