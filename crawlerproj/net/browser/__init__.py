"""Runs a page's scripts in Chromium, which reaches the network only through a callback."""

from crawlerproj.net.browser.browser_contract import (
    BrowserRequest,
    FetchCallback,
    NoBrowser,
    Rendered,
    RenderFailed,
    RenderTimeout,
    Reply,
)
from crawlerproj.net.browser.browser_pool import Browser
from crawlerproj.net.browser.chromium import find_chromium, ready_chromium

__all__ = [
    "Browser",
    "BrowserRequest",
    "FetchCallback",
    "NoBrowser",
    "RenderFailed",
    "RenderTimeout",
    "Rendered",
    "Reply",
    "find_chromium",
    "ready_chromium",
]
