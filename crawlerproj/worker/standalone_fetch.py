"""A request that is no task: one of a media pipeline, of `scrapy shell`, or sent inline."""

import asyncio
from collections.abc import Awaitable, Callable

from crawlerproj.core.model.outcome import Verdict
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.worker.fetch import Fetch, Slots
from crawlerproj.worker.queues import SiteQueue

_LOOK_AGAIN_S = 0.05
_LONGEST_SLEEP_S = 1


class StandaloneFetch(Fetch):
    """It holds no slot, but keeps its site's lease from ending until it is closed."""

    is_users = True

    def __init__(self, slots: Slots, queue: SiteQueue, url: str, *, started_private: bool) -> None:
        super().__init__(slots, queue, url)
        self.started_private = started_private
        self._origin = queue.origin(origin_of(url))
        self._sent_again = False
        queue.active += 1

    def close(self) -> None:
        self.transfer.held.close()
        self._slots.concluded(self, self._queue)

    @property
    def failed_before(self) -> bool:
        return False

    @property
    def robots_rules(self) -> RobotsRules | None:
        return None if self.is_robots else self._origin.rules

    async def refusal(self, read_robots: "ReadRobots") -> Verdict | None:
        """Wait until the site has no pause and its robots.txt is read, or return why not.

        It also returns None if the lease is lost, which `wait_until_sendable` then reports.
        """
        origin, queue = self._origin, self._queue
        while self._slots.holds_leases() and not queue.state.stopped:
            now = self.now()
            if refusal := queue.refusal_of_all(now) or origin.refusal_at(now):
                return refusal
            wait_s = max(queue.site.pace.paused_until, origin.next_probe_at) - now
            if wait_s > 0 or origin.probing:
                await asyncio.sleep(min(max(wait_s, _LOOK_AGAIN_S), _LONGEST_SLEEP_S))
            elif origin.needs_probe(now):
                await self._probe(read_robots)
            else:
                break
        return None

    def free_connection(self) -> None:
        """Do nothing, since it counts as open only while it is sent."""

    def put_back(self) -> None:
        """Do nothing. Its sender sees AlreadyHandled, and sends it again."""

    def send_again(self) -> bool:
        return not self._sent_again

    def after(self, earlier: "StandaloneFetch | None") -> None:
        """Note an earlier attempt, since a stale connection earns only one more."""
        self._sent_again = bool(earlier and (earlier._sent_again or earlier.sent_at))

    async def _probe(self, read_robots: "ReadRobots") -> None:
        origin = self._origin
        probe = _RobotsProbe(
            self._slots, self._queue, origin.probe_url, started_private=self.started_private
        )
        origin.probing = True
        try:
            await read_robots(probe, origin)
        finally:
            origin.probing = False
            self._queue.site.update_limits()
            probe.close()


class _RobotsProbe(StandaloneFetch):
    is_users, is_robots = False, True


ReadRobots = Callable[[Fetch, Origin], Awaitable[None]]
