"""Scrolls through a settled page and presses its "load more" button, as long as it grows."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from crawlerproj.core.policy.hash_routes import route_path
from crawlerproj.core.policy.load_more import loads_more
from crawlerproj.net.browser.browser_contract import RenderFailed
from crawlerproj.net.browser.dom import Dom, Extent
from crawlerproj.net.browser.idleness import POLL_EVERY_S, Idleness
from crawlerproj.net.browser.traffic import Traffic

MOST_ROUNDS = 20
_LONGEST_ROUND_S = 2.0
_PLACEHOLDER_CHARACTERS = 100


@dataclass
class Expansion:
    dom: Dom
    traffic: Traffic
    until_s: float  # This is compared with the traffic's `used_s`.
    most_bytes: int

    async def of(self, html: bytes, first: Extent) -> bytes:
        """Return the fullest DOM that is still the same page. `html` is the DOM so far."""
        before = first
        with suppress(RenderFailed):  # A page that grows too large keeps its last size that fitted.
            for _ in range(MOST_ROUNDS):
                if (now := await self._after_one_round(before)) is None:
                    break
                if self.traffic.went_to or _is_another_page(first.location, now.location):
                    break
                # A list that shows only its visible rows would trade its first rows for its last.
                if now.lost_characters > max(_PLACEHOLDER_CHARACTERS, first.characters / 5):
                    break
                html, before = await self.dom.snapshot(self.most_bytes), now
        return html

    async def _after_one_round(self, before: Extent) -> Extent | None:
        """Scroll or, if that brings nothing, press. Return None if the page did not grow."""
        for act in (self._scroll, self._press):
            if self.traffic.used_s < self.until_s and await act():
                await self._wait()
                now = await self.dom.extent()
                if now.elements > before.elements or now.characters != before.characters:
                    return now
        return None

    async def _scroll(self) -> bool:
        self.traffic.expect_more(reads_only=False)
        return await self.dom.scroll_down()

    async def _press(self) -> bool:
        controls = await self.dom.controls()
        positions = [n for n, control in enumerate(controls) if loads_more(*control)]
        if positions:
            self.traffic.expect_more(reads_only=True)
            await self.dom.press(positions[-1])
        return bool(positions)

    async def _wait(self) -> None:
        idleness = Idleness(self.traffic)
        until_s = min(self.until_s, self.traffic.used_s + _LONGEST_ROUND_S)
        while self.traffic.used_s < until_s:
            if idleness.begins(*await self.dom.progress()):
                return
            await asyncio.sleep(POLL_EVERY_S)


def _is_another_page(first: str, now: str) -> bool:
    """Tell whether the page has moved on, as to the next article. A list's /page/2 is no move."""
    path = first.partition("#")[0].partition("?")[0]
    return not (now.startswith(path.rstrip("/")) and route_path(now).startswith(route_path(first)))
