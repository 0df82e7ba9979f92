"""One request on its way through Scrapy, as the middlewares and the download handler see it."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.policy.address_rule import Private, private_for
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.urls import site_of
from crawlerproj.worker.background import Wakeup
from crawlerproj.worker.clock import SharedClock
from crawlerproj.worker.page_work import PageWork
from crawlerproj.worker.queues import QueuedTask, Site, SiteQueue

_CHECK_THE_LEASE_EVERY_S = 1


class Interrupted(Exception):
    """A request that a task needs cannot be sent now, so the task has to start over later."""


class Slots(Protocol):
    """The part of the dispatcher that a fetch reports to."""

    settings: Settings
    clock: SharedClock
    needs_redis: Wakeup
    work: PageWork

    def holds_leases(self) -> bool: ...
    def review(self, site: Site) -> None: ...
    def free_slot(self, fetch: Fetch, queue: SiteQueue) -> None: ...
    def set_aside(self, fetch: Fetch, queue: SiteQueue, size: int) -> None: ...
    def concluded(self, fetch: Fetch, queue: SiteQueue) -> None: ...


class Transfer:
    """The download handler's state for one fetch: its deadline and the memory for its body."""

    def __init__(self) -> None:
        self.deadline: asyncio.Timeout | None = None  # It is set while the request is open.
        self.aborted = False
        self.stopped: Exception | None = None  # A signal's receiver did not want the body.
        self.held = ExitStack()  # It is closed when the body is no longer needed.

    def abort_in(self, seconds: float) -> None:
        if self.deadline and not self.deadline.expired():
            self.aborted = True
            self.deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    def lift_deadline(self) -> None:
        """Stop the clock once the answer is complete: a wait for memory is not the site's fault."""
        if self.deadline and not self.deadline.expired() and not self.aborted:
            self.deadline.reschedule(None)


class Fetch(ABC):
    anonymous = False  # An anonymous fetch gets neither credentials nor cookies.
    is_robots = False
    # The user's code gets its answer, and expects Scrapy's response classes and exceptions.
    is_users = False
    started_private = False  # It descends from a start request to a private address.
    crawl_delay_s = 0.0  # The site that it goes to asks for this, but may have no task that knows.
    redirect_due = 0.0  # Its answer is a redirect that is not to be followed before this time.
    its_proxy_failed = False  # The proxy was chosen for this request, so the next may have another.

    def __init__(self, slots: Slots, queue: SiteQueue, url: str) -> None:
        self._slots = slots
        self._queue = queue
        self._pacing = queue  # Its site gets the request.
        self.url = url
        self.execution = queue.state.execution
        self.build = queue.state.build
        self.options = queue.state.options
        self.session = queue.session
        self.transfer = Transfer()
        self.work = slots.work
        self.account = queue.state.account
        self.sent_at: float | None = None
        self.status: int | None = None
        self.failure = "retry"  # This names what went wrong if there is no status.
        self.cookie_set = False

    def now(self) -> float:
        return self._slots.clock.now()

    def set_aside(self, size: int) -> None:  # noqa: B027
        """Note that the response has to wait for the CPU or for memory. Only a slot cares."""

    def may_reach_private(self, url: str) -> Private:
        """Return the private addresses that the address rule allows for this URL's host."""
        settings = self._slots.settings
        return self.started_private or private_for(site_of(url), self.execution, settings)

    @property
    def robots_rules(self) -> RobotsRules | None:
        """Return the rules that the robots middleware is to apply, if any."""
        return None

    def is_on(self, queue: SiteQueue) -> bool:
        return self._queue is queue

    @property
    def goes_to_another_site(self) -> bool:
        return site_of(self.url) != self._queue.site.name

    @property
    def is_wanted(self) -> bool:
        """Tell whether the lease still holds, and the execution is still running."""
        return self._slots.holds_leases() and not self._queue.state.stopped

    @property
    def lease_is_ending(self) -> bool:
        return self._queue.leaving

    def leave_own_site(self) -> None:
        """Let the site's next request start, since this one goes elsewhere."""
        self._queue.site.unsent.discard(self)
        self._slots.review(self._queue.site)

    @contextmanager
    def paced_by(self, queue: SiteQueue) -> Iterator[None]:
        """Keep the pace of another leased site, and keep its lease from ending meanwhile."""
        self._pacing, pace = queue, queue.site.pace
        pace.crawl_delay_s = max(pace.crawl_delay_s, self.crawl_delay_s)
        queue.active += 1
        try:
            yield
        finally:
            self._slots.concluded(self, queue)

    @property
    def paused_by(self) -> int | None:
        """Return the HTTP status with which the site has paused us, while that pause lasts."""
        pace = self._pacing.site.pace
        return pace.refused_with if pace.paused_until > self.now() else None

    def may_send(self) -> bool:
        """Tell whether the lease still holds, and the site has not paused us since the dispatch."""
        return self._slots.holds_leases() and self.paused_by is None

    def take_connection(self) -> bool:
        """Count the request as being sent, if nothing holds it up. `leave_connection` undoes it."""
        site = self._pacing.site
        free = not site.send_lock.locked() and self._is_its_turn() and self.may_send()
        site.sending += free
        return free

    async def wait_for_connection(self) -> bool:
        """Wait in line, and then do as `take_connection`. Return False if it may not be sent.

        The dispatcher spaces out tasks, but not the requests that users' code sends beside them.
        """
        queue, site = self._pacing, self._pacing.site
        async with site.send_lock:
            while self.may_send() and not queue.state.stopped:
                if self._is_its_turn():
                    site.sending += 1
                    return True
                wait_s = queue.paced_until - self.now()
                longest_s = _CHECK_THE_LEASE_EVERY_S
                await site.connection_left.wait(wait_s if 0 < wait_s < longest_s else longest_s)
        return False

    def leave_connection(self) -> None:
        site = self._pacing.site
        site.sending -= 1
        site.connection_left.set()

    def _is_its_turn(self) -> bool:
        queue = self._pacing
        return queue.site.sending < queue.site.connections and queue.paced_until <= self.now()

    def note_served(self) -> None:
        """Count an answer that was no request to slow down, which eases the site's pace."""
        now = self.now()
        self._pacing.site.pace.answered(sent_at=self.sent_at or now, now=now)

    def note_sent(self) -> None:
        """Count the request in the site's pace."""
        queue, site = self._pacing, self._pacing.site
        self.sent_at = queue.last_start = site.pace.last_start = self.now()
        site.pace.last_interval_s = queue.state.interval_s
        site.unsent.discard(self)
        site.requests += 1
        if queue.gap_s:
            self._slots.review(site)

    def slow_down(self, status: int, retry_after_s: float | None) -> None:
        site, now = self._pacing.site, self.now()
        site.pace.refused(
            status, retry_after_s, sent_at=self.sent_at or now, now=now, again=self.failed_before
        )
        site.pace_unsaved = True
        self._slots.review(site)

    @property
    @abstractmethod
    def failed_before(self) -> bool: ...

    @abstractmethod
    def free_connection(self) -> None:
        """Let the next request start, since this one has its answer."""

    @abstractmethod
    def put_back(self) -> None:
        """End this fetch without a result, so that its request is made later."""

    @abstractmethod
    def send_again(self) -> bool:
        """Put the fetch back without counting the attempt. Return False if it had that chance."""


class SlotFetch(Fetch):
    """A fetch that holds a slot: that of a task, or of the robots.txt that a task waits for."""

    def __init__(self, slots: Slots, queue: SiteQueue, queued: QueuedTask, url: str) -> None:
        super().__init__(slots, queue, url)
        self._queued = queued
        self._origin = queued.origin
        queued.in_flight = True
        self.concluded = False

    def abort_in(self, seconds: float) -> None:
        self.transfer.abort_in(seconds)

    def free_connection(self) -> None:
        self._slots.free_slot(self, self._queue)

    def set_aside(self, size: int) -> None:
        if not self.concluded:
            self._slots.set_aside(self, self._queue, size)

    def postpone(self, until: float) -> None:
        """Put the fetch back, and hold its whole queue until then."""
        self._queue.postponed_until = until
        self.put_back()

    def send_again(self) -> bool:
        if self._queued.sent_again:
            return False
        self._queued.sent_again = True
        self.put_back()
        return True

    def _conclude(self) -> None:
        self.concluded = True
        self.transfer.held.close()
        self._queued.in_flight = False
        self.free_connection()
        self._slots.concluded(self, self._queue)
