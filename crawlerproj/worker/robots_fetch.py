"""The request for robots.txt, which precedes an origin's tasks and also tests whether it is up."""

import random

from crawlerproj.core.model.outcome import Reason, Verdict, transient
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.sitemap_rules import SITEMAP_RETRIES
from crawlerproj.worker.fetch import SlotFetch, Slots
from crawlerproj.worker.queues import QueuedTask, SiteQueue


class RobotsFetch(SlotFetch):
    """The task that needs the file stays at the head of its queue meanwhile."""

    is_robots = True

    def __init__(self, slots: Slots, queue: SiteQueue, queued: QueuedTask) -> None:
        super().__init__(slots, queue, queued, queued.origin.probe_url)
        self.waiting_task = queued.task
        self.origin = queued.origin
        self._origin.probing = True

    @property
    def failed_before(self) -> bool:
        return bool(self._origin.failed_probes)

    def answered(self, status: int, redirect: str | None, rules: RobotsRules) -> None:
        if failure := self._origin.probe_answered(status, redirect, rules, self.now()):
            self._fail(failure, self._retries())
        else:
            self.postpone(self.redirect_due)

    def failed(self, verdict: Verdict, *, unreachable: bool) -> None:
        if self.its_proxy_failed and self._origin.tries_another_proxy():
            self._conclude()
            return
        # The reasons `dns`, `tls` and `login` say more than `robots_unavailable` would.
        if (self._origin.probe_hops or not unreachable) and verdict.reason != Reason.LOGIN:
            verdict = transient(Reason.ROBOTS_UNAVAILABLE, f"robots.txt: {verdict.detail}")
        self._fail(verdict, self._retries())

    def crashed(self, verdict: Verdict) -> None:
        """End the fetch after a fault in a component, which no retry would mend."""
        self._fail(verdict, retries=0)

    def put_back(self) -> None:
        self._conclude()

    def _retries(self) -> int:
        only_for_a_sitemap = not (self._queued.task.has_row or self._origin.rules)
        retries = self.execution.retries
        return min(retries, SITEMAP_RETRIES) if only_for_a_sitemap else retries

    def _fail(self, verdict: Verdict, retries: int) -> None:
        self._origin.probe_failed(verdict, retries=retries, now=self.now(), jitter=random.random())
        self._conclude()

    def _conclude(self) -> None:
        self._origin.probing = False
        self._queue.site.update_limits()
        self._queue.give_back_blocked_tasks(self.now())
        super()._conclude()
