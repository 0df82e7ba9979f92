"""Finds, starts and stops a Chromium that has no way onto the network."""

from __future__ import annotations

import asyncio
import importlib
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from crawlerproj.net.browser.browser_contract import NoBrowser

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# Chromium reads only the last --disable-features, so Playwright's own list is repeated in ours.
_FEATURES_THAT_PLAYWRIGHT_DISABLES = (
    "AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades",
    "LensOverlay", "MediaRouter", "msEdgeUpdateLaunchServicesPreferredVersion",
    "msForceBrowserSignIn", "NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding",
    "PreconnectToSearch", "SuppressFullscreenFromUnfocusedView", "TcpPortRandomizationWin",
    "ThirdPartyStoragePartitioning",
)  # fmt: skip
# For each context, these start processes that its page never uses: one for the address bar's
# popups, and spare ones for a next page. They would double the cost of a page.
_UNUSED_FEATURES = ("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess")
_FLAGS = (
    # Any request that escapes interception fails to resolve, IP literals and loopback included.
    "--host-resolver-rules=MAP * ^NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    # WebRTC's UDP does not ask the resolver. The flag's name differs between builds.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--disable-gpu",
    f"--disable-features={','.join((*_FEATURES_THAT_PLAYWRIGHT_DISABLES, *_UNUSED_FEATURES))}",
    "--blink-settings=imagesEnabled=false",
    "--js-flags=--max-old-space-size=512",
)
_HARMLESS_VARIABLES = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "XDG_RUNTIME_DIR")
_START_S = 60
_STOP_S = 10


def ready_chromium(setting: str | None) -> str:
    """Return the browser's path, or raise NoBrowser if the browser or Playwright is missing."""
    path = find_chromium(setting)
    if not has_extra("render", "playwright"):
        raise NoBrowser(f"Rendering needs Playwright. {how_to_install('render')}")
    return path


def find_chromium(setting: str | None) -> str:
    for name in [os.path.expanduser(setting)] if setting else _NAMES:  # noqa: PTH111
        if found := shutil.which(name):
            return str(Path(found).absolute())
    advice = "Install Chromium (on Debian: apt install chromium) or Google Chrome"
    if setting:
        raise NoBrowser(
            f"BROWSER_PATH is {setting!r}, which is no program. {advice}, or correct it."
        )
    raise NoBrowser(f"Rendering needs a browser. {advice}, or set BROWSER_PATH.")


@dataclass(slots=True)
class Chromium:
    """Playwright's driver and its browser. Each exits when the pipe from its parent closes."""

    driver: Playwright
    browser: Browser
    stuck: bool = False

    @classmethod
    async def start(cls, setting: str | None, *, sandbox: bool) -> Chromium:
        path = await asyncio.to_thread(ready_chromium, setting)
        sandbox = sandbox and os.geteuid() != 0
        driver = await _start_driver()
        try:
            browser = await driver.chromium.launch(
                executable_path=path,
                args=_FLAGS,
                ignore_default_args=["--disable-popup-blocking"],
                chromium_sandbox=sandbox,
                env={name: os.environ[name] for name in _HARMLESS_VARIABLES if name in os.environ},
                handle_sigint=False,  # Ctrl-C lets running renders finish.
                timeout=_START_S * 1000,
            )
        except Exception as error:
            await driver.stop()
            raise NoBrowser(_why_not_started(path, error, sandbox=sandbox)) from error
        return cls(driver, browser)

    @property
    def usable(self) -> bool:
        return self.browser.is_connected() and not self.stuck

    async def stop(self) -> None:
        # The driver closes the browser, and kills one that does not answer.
        with suppress(Exception):
            await asyncio.wait_for(self.driver.stop(), _STOP_S)


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0][:200] or type(error).__name__


async def _start_driver() -> Playwright:
    api = await asyncio.to_thread(importlib.import_module, "playwright.async_api")
    try:
        driver: Playwright = await asyncio.wait_for(api.async_playwright().start(), _START_S)
    except Exception as error:
        raise NoBrowser(f"Playwright did not start: {first_line(error)}") from error
    return driver


def _why_not_started(path: str, error: Exception, *, sandbox: bool) -> str:
    if sandbox and any(word in str(error).lower() for word in ("sandbox", "namespace")):
        return (
            f"{path} cannot set up its sandbox here. Allow user namespaces, install"
            " chromium-sandbox, or set BROWSER_SANDBOX=0 to run pages without that protection."
        )
    return f"{path} did not start ({first_line(error)}). Set BROWSER_PATH to a working Chromium."


def has_extra(extra: str, module: str) -> bool:
    if find_spec(module) is None and (bootstrap := os.environ.get("CRAWLERPROJ_BOOTSTRAP")):
        subprocess.run([sys.executable, bootstrap, f"requirements-{extra}.txt"], check=False)
        importlib.invalidate_caches()
    return find_spec(module) is not None


def how_to_install(extra: str) -> str:
    return f"In a clone of crawlerproj, run: pip install '.[{extra}]'"
