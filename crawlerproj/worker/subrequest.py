"""A further request that a task needs: a step of a login, or what a browser asks for."""

import asyncio

from crawlerproj.core.policy.address_rule import Private
from crawlerproj.worker.fetch import Fetch, Slots
from crawlerproj.worker.queues import PendingSubRequest, SiteQueue


class SubRequest(Fetch):
    """It borrows the slot and the connection of its task, which makes one at a time."""

    def __init__(
        self,
        slots: Slots,
        queue: SiteQueue,
        parent: Fetch,
        url: str,
        *,
        anonymous: bool,
        is_robots: bool,
    ) -> None:
        super().__init__(slots, queue, url)
        self._parent = parent
        self.anonymous = anonymous
        self.is_robots = is_robots
        self.stale = False  # This is set if a kept-alive connection closed under the request.

    def may_reach_private(self, url: str) -> Private:
        # The script of a public page must not reach a private host, not even one of the crawler's.
        if self._parent.sent_at and not self._parent.may_reach_private(self._parent.url):
            return False
        return super().may_reach_private(url)

    @property
    def failed_before(self) -> bool:
        return self._parent.failed_before

    async def wait_for_turn(self) -> bool:
        """Wait for the site's pace, ahead of its tasks. Return False if it may not be sent."""
        site, may_send = self._queue.site, asyncio.get_running_loop().create_future()
        self.stale = False
        site.unsent.discard(self._parent)
        if self.goes_to_another_site:
            return True  # The downloader waits for that site.
        site.subrequests.append(PendingSubRequest(self, self._queue, may_send))
        self._slots.review(site)
        return bool(await may_send)

    def free_connection(self) -> None:
        self._queue.site.unsent.discard(self)
        self._slots.review(self._queue.site)

    def put_back(self) -> None:
        self.free_connection()

    def send_again(self) -> bool:
        self.stale = True
        return True
