"""Runs a page's scripts in Chromium, which reaches the network only through a callback."""

from crawlerproj.net.browser.browser_contract import (
    SOLE_OWNER,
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
from crawlerproj.net.browser.login_page import LoginPage, Screen

__all__ = [
    "SOLE_OWNER",
    "Browser",
    "BrowserRequest",
    "FetchCallback",
    "LoginPage",
    "NoBrowser",
    "RenderFailed",
    "RenderTimeout",
    "Rendered",
    "Reply",
    "Screen",
    "find_chromium",
    "ready_chromium",
]
