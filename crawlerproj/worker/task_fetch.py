"""A task, from when it gets a slot until it is concluded. This is all that components see."""

import random
from dataclasses import dataclass

from crawlerproj.core.extract.page_facts import PageContext, PageFacts
from crawlerproj.core.model.outcome import Error, Outcome, Reason, Verdict, permanent
from crawlerproj.core.model.page import SitemapNote
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.pace import SLOW_DOWN_STATUSES
from crawlerproj.core.policy.redirect_chains import next_hop
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.sitemap_rules import SITEMAP_RETRIES
from crawlerproj.worker.fetch import SlotFetch, Slots
from crawlerproj.worker.queues import QueuedTask, SiteQueue
from crawlerproj.worker.result_sink import Acknowledgement
from crawlerproj.worker.subrequest import SubRequest


@dataclass(slots=True)
class Notes:
    """What middlewares find out about a task's response, for each other and for the spider."""

    login_number: int = 0
    read: tuple[bytes, PageContext, PageFacts] | None = None
    rendered: bool = False
    scripts_denied: bool = False  # A script got a 401 from the crawler's own origin.
    remark: str | None = None  # This becomes the detail of a usable page's row.
    redirects_to: str | None = None
    redirect: Task | None = None


class TaskFetch(SlotFetch):
    """It ends in exactly one of `finish`, `finish_sitemap`, `retry` and `put_back`."""

    def __init__(
        self, slots: Slots, queue: SiteQueue, queued: QueuedTask, verdict: Verdict | None
    ) -> None:
        super().__init__(slots, queue, queued, queued.task.url)
        self.task = queued.task
        self.known = queued.known
        self.is_page = self.task.is_page
        self.admission = queue.state.admission
        self.scope = self.admission.scope
        self.duplicate_traps = queue.state.duplicate_traps
        self.verdict_without_request = verdict
        self.started_alone = not queue.open
        self.notes = Notes()
        self._subrequest: SubRequest | None = None
        self._acknowledgement: Acknowledgement | None = None

    @property
    def failed_before(self) -> bool:
        return self.task.attempts > 1

    @property
    def robots_rules(self) -> RobotsRules:
        assert self._origin.rules is not None  # No task is sent before robots.txt is read.
        return self._origin.rules

    @property
    def logins_caused(self) -> int:
        """Return how many logins this task has caused, over all of its fetches."""
        return self._queued.logins_caused

    def note_login_caused(self) -> None:
        self._queued.logins_caused += 1

    def note_sent(self) -> None:
        super().note_sent()
        self.task.attempts += 1

    def note_origin_up(self) -> None:
        self._origin.task_answered()

    def note_redirect(self, location: str) -> Verdict:
        """Make the target a task of its own, and return the verdict on this one."""
        hop = next_hop(
            self.task, location, cookie_set=self.cookie_set, identity=self.scope.identity
        )
        if hop:
            hop.not_before = self.redirect_due
        self.notes.redirect, self.notes.redirects_to = hop, hop.url if hop else location
        return Verdict(Outcome.REDIRECTED) if hop else permanent(Reason.REDIRECT_LOOP)

    def pause_origin(self, cause: str, seconds: float) -> None:
        """Make the origin's tasks wait as they do in an outage, which costs them no retry."""
        self._origin.outage_cause, self._origin.next_probe_at = cause, self.now() + seconds

    def subrequest(
        self, url: str, *, anonymous: bool = False, is_robots: bool = False
    ) -> SubRequest:
        self._subrequest = SubRequest(
            self._slots, self._queue, self, url, anonymous=anonymous, is_robots=is_robots
        )
        return self._subrequest

    def robots_rules_of(self, origin: str) -> RobotsRules | None:
        """Return the rules of an origin on this task's site, if they have been read."""
        known = self._queue.origins.get(origin)
        return known.rules if known else None

    def origin_for_subrequests(self, url: str) -> Origin:
        """Return an origin whose outages, unlike those of a task's origin, hold up no task."""
        state = self._queue.state
        origins = state.origins_of(f"for subrequests: {url}")
        return origins.setdefault(url, Origin(url, state.robots_agents))

    def abort_in(self, seconds: float) -> None:
        super().abort_in(seconds)
        if self._subrequest:
            self._subrequest.transfer.abort_in(seconds)

    def finish(self) -> Acknowledgement:
        """Conclude a page's fetch. The caller sends the acknowledgement once the page is stored.

        A repeat returns the same one, so the site can be let go before a user's callback runs.
        """
        if self._acknowledgement is None:
            self._acknowledgement = Acknowledgement(self._queue, self.task, self._slots.needs_redis)
            self._conclude()
        return self._acknowledgement

    def finish_sitemap(self, note: SitemapNote | None) -> None:
        """Acknowledge a sitemap at once. It needs no record, because a rebuild reads it again."""
        self._queue.state.sitemap_notes += [note] if note else []
        self._queue.acknowledge(self.task)
        self._conclude()
        self._slots.needs_redis.set()

    def retry(self, verdict: Verdict) -> bool:
        """Give the task back to Redis if this failure earns another try, and say whether it did."""
        if verdict.error is not Error.TRANSIENT:
            self.note_origin_up()
            return False
        task, now, retries = self.task, self.now(), self.execution.retries
        task.attempts += self.sent_at is None  # A cache or a middleware gave the answer.
        if task.attempts == 1 and self.status not in SLOW_DOWN_STATUSES and task.is_page:
            self._origin.task_failed(now)
        most = retries if task.is_page else min(retries, SITEMAP_RETRIES)
        if task.attempts > most or self._queue.is_exhausted(now):
            return False
        task.note_failure(verdict.reason or "", self.sent_at or now)
        self._queue.give_back(task, now + retry_wait_s(task.attempts, jitter=random.random()))
        self._conclude()
        return True

    def send_again(self) -> bool:
        self.task.attempts -= not self._queued.sent_again
        return super().send_again()

    def put_back(self, place: int = 0) -> None:
        self._queue.buffer.insert(place, self._queued)
        self._conclude()
