"""A further request that a visit needs: a step of a login, or what a browser asks for."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from crawlerproj.worker.fetch import Call

if TYPE_CHECKING:
    from crawlerproj.worker.task_fetch import Visit

_LOOK_AGAIN_S = 0.005


class Errand(Call):
    """It borrows its visit's slot and connection, so a visit runs one errand at a time."""

    def __init__(
        self, visit: Visit, url: str, *, anonymous: bool = False, is_robots: bool = False
    ) -> None:
        super().__init__(visit.dispatcher, visit.lane, url)
        self.visit = visit
        self.anonymous = anonymous  # Without credentials or cookies.
        self.is_robots = is_robots
        self.stale = False  # A kept-alive connection ended under it.

    async def turn(self) -> bool:
        """Wait for the site's pace, ahead of its tasks. False if the site has paused us."""
        lane, site = self.lane, self.lane.site
        site.unsent.discard(self.visit)
        site.errands_waiting += 1
        try:
            while self.dispatcher.holds_leases() and site.pace.paused_until <= self.now():
                wait_s = lane.paced_until - self.now()
                if wait_s <= 0 and not (site.unsent and lane.gap_s):
                    site.unsent.add(self)
                    return True
                await asyncio.sleep(min(max(wait_s, _LOOK_AGAIN_S), 1))
            return False
        finally:
            site.errands_waiting -= 1

    @property
    def failed_before(self) -> bool:
        return self.visit.failed_before

    def answered(self) -> None:
        self.lane.site.unsent.discard(self)
        self.dispatcher.review(self.lane.site)

    def put_back(self) -> None:
        self.answered()

    def send_again(self) -> bool:
        self.stale = True
        return True
