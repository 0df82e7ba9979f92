"""One request, from the moment it gets a slot until its task is concluded."""

from __future__ import annotations

import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING

from crawlerproj.model.outcome import Outcome, Reason, Verdict, permanent
from crawlerproj.model.page import Page
from crawlerproj.model.task import Task
from crawlerproj.policy.redirects import next_hop
from crawlerproj.scheduling.lane import Lane, Queued

if TYPE_CHECKING:
    from crawlerproj.scheduling.dispatcher import Dispatcher


class Visit:
    """Ends in exactly one of `record`, `retry_in`, `put_back` and `conclude`."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        lane: Lane,
        queued: Queued,
        *,
        is_probe: bool,
        foregone: Verdict | None,
    ) -> None:
        self._dispatcher = dispatcher
        self._queued = queued
        queued.in_flight = True
        self.lane = lane
        self.run = lane.run
        self.task = queued.task
        self.origin = queued.origin
        self.known = queued.known
        self.is_probe = is_probe  # It asks for robots.txt; `task` stays in the buffer.
        self.foregone = foregone
        self.url = self.origin.probe_url if is_probe else self.task.url
        self.sent_at: float | None = None
        self.status: int | None = None
        self.private_allowed = False
        self.cookie_set = False
        self.redirects_to: str | None = None
        self.redirect: Task | None = None
        self.concluded = False
        self.deadline: asyncio.Timeout | None = None  # While its request is open.
        self.aborted = False
        self.until_concluded = ExitStack()

    def now(self) -> float:
        return self._dispatcher.clock.now()

    def send(self) -> bool:
        """Count the request in the pace, unless the lease or the site's patience has just ended."""
        lane, site, now = self.lane, self.lane.site, self.now()
        if not self._dispatcher.holds_leases() or site.pace.paused_until > now:
            return False
        self.sent_at = lane.last_start = site.pace.last_start = now
        site.pace.last_interval_s = self.run.interval_s
        site.unsent -= 1
        site.requests += 1
        if not self.is_probe:
            self.task.attempts += 1
        if lane.gap_s:
            self._dispatcher.review(site)
        return True

    def abort_in(self, seconds: float) -> None:
        if self.deadline and not self.deadline.expired():
            self.aborted = True
            self.deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    def free_slot(self) -> None:
        if self in self._dispatcher.visits:
            self._dispatcher.visits.remove(self)
            self._dispatcher.free_slot(self.lane, sent=self.sent_at is not None)

    def redirected(self, location: str) -> Verdict:
        self.redirect = next_hop(self.task, location, cookie_set=self.cookie_set)
        self.redirects_to = self.redirect.url if self.redirect else location
        return Verdict(Outcome.REDIRECTED) if self.redirect else permanent(Reason.REDIRECT_LOOP)

    def record(self, page: Page, warc_record: bytes | None) -> None:
        self._dispatcher.record(self.lane, self.task, page, self.known, warc_record)
        self.conclude()

    def retry_in(self, seconds: float) -> None:
        self.lane.settle(self.task, self.now() + seconds)
        self.conclude()

    def send_again(self) -> bool:
        """Put the task back without counting the attempt. It works once for a task."""
        if self._queued.sent_again:
            return False
        self._queued.sent_again = True
        if not self.is_probe:
            self.task.attempts -= 1
        self.put_back()
        return True

    def put_back(self) -> None:
        if not self.is_probe:
            self.lane.buffer.appendleft(self._queued)
        self.conclude()

    def conclude(self) -> None:
        self.concluded = True
        self.until_concluded.close()
        self._queued.in_flight = False
        if self.is_probe:
            self.origin.probing = False
            self.lane.site.update_limits()
            self.lane.sidestep_outages(self.now())
        self.free_slot()
        self._dispatcher.concluded(self.lane)
