"""The request for a task or for robots.txt, from when it gets a slot until it is concluded."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING

from crawlerproj.core.model.outcome import Error, Outcome, Reason, Verdict, permanent
from crawlerproj.core.model.page import Page, SitemapNote
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.pace import SLOW_DOWN_STATUSES
from crawlerproj.core.policy.redirect_chains import next_hop
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.core.policy.sitemap_rules import SITEMAP_RETRIES
from crawlerproj.worker.fetch import Call
from crawlerproj.worker.queues import Lane, Queued

if TYPE_CHECKING:
    from crawlerproj.worker.dispatcher import Dispatcher


class Visit(Call):
    """Ends in exactly one of `record`, `finish_sitemap`, `retry`, `put_back` and `conclude`."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        lane: Lane,
        queued: Queued,
        *,
        is_probe: bool,
        foregone: Verdict | None,
    ) -> None:
        super().__init__(dispatcher, lane, queued.origin.probe_url if is_probe else queued.task.url)
        self.queued = queued
        queued.in_flight = True
        self.task = queued.task
        self.origin = queued.origin
        self.known = queued.known
        self.is_probe = is_probe  # It asks for robots.txt; `task` stays in the buffer.
        self.is_page = not is_probe and self.task.is_page
        self.foregone = foregone
        self.started_alone = not lane.open
        self.login_number = 0
        self.rendered = False
        self.denied = False  # A request of its scripts got a 401 from the crawler's own origin.
        self.remark: str | None = None  # The detail of a usable page's row.
        self.errand: Call | None = None
        self.redirects_to: str | None = None
        self.redirect: Task | None = None
        self.concluded = False

    @property
    def failed_before(self) -> bool:
        return bool(self.origin.failed_probes) if self.is_probe else self.task.attempts > 1

    def send(self) -> bool:
        if (sent := super().send()) and not self.is_probe:
            self.task.attempts += 1
        return sent

    def abort_in(self, seconds: float) -> None:
        Call.abort_in(self.errand or self, seconds)

    def answered(self) -> None:
        if not self.run.runs_errands:
            self.dispatcher.free_slot(self)

    def redirected(self, location: str) -> Verdict:
        identity = self.run.admission.scope.identity
        self.redirect = next_hop(self.task, location, cookie_set=self.cookie_set, identity=identity)
        self.redirects_to = self.redirect.url if self.redirect else location
        return Verdict(Outcome.REDIRECTED) if self.redirect else permanent(Reason.REDIRECT_LOOP)

    def record(self, page: Page, warc_record: bytes | None) -> None:
        self.dispatcher.record(self.lane, self.task, page, self.known, warc_record)
        self.conclude()

    def finish_sitemap(self, note: SitemapNote | None, onward: list[Task]) -> None:
        """It needs no record, because a rebuild reads the sitemaps again."""
        self.run.links += onward
        self.run.sitemap_notes += [note] if note else []
        self.lane.settle(self.task, None)
        self.conclude()
        self.dispatcher.needs_redis.ring()

    def retry(self, verdict: Verdict) -> bool:
        """Conclude the visit if the failure earns another try, which waits in Redis."""
        if verdict.error is not Error.TRANSIENT:
            self.origin.task_answered()
            return False
        task, now, retries = self.task, self.now(), self.run.execution.retries
        if task.attempts == 1 and self.status not in SLOW_DOWN_STATUSES and task.is_page:
            self.origin.task_failed(now)
        most = retries if task.is_page else min(retries, SITEMAP_RETRIES)
        if task.attempts > most or self.lane.is_exhausted(now):
            return False
        task.note_failure(verdict.reason or "", self.sent_at or now)
        self.lane.settle(task, now + retry_wait_s(task.attempts, jitter=random.random()))
        self.conclude()
        return True

    def send_again(self) -> bool:
        if self.queued.sent_again:
            return False
        self.queued.sent_again = True
        if not self.is_probe:
            self.task.attempts -= 1
        self.put_back()
        return True

    def put_back(self, place: int = 0) -> None:
        if not self.is_probe:
            self.lane.buffer.insert(place, self.queued)
        self.conclude()

    def conclude(self) -> None:
        self.concluded = True
        self.until_concluded.close()
        self.queued.in_flight = False
        if self.is_probe:
            self.origin.probing = False
            self.lane.site.update_limits()
            self.lane.sidestep_outages(self.now())
        self.dispatcher.free_slot(self)
        self.dispatcher.concluded(self.lane)
