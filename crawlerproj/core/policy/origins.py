"""What one execution knows of one origin: its robots.txt, and whether it is up.

robots.txt doubles as the probe. While it cannot be read no task is sent, so an outage costs one
series of retries instead of one for each task.
"""

from dataclasses import dataclass, replace

from crawlerproj.core.model.outcome import Error, Reason, Verdict, transient
from crawlerproj.core.policy.pace import LONGEST_AWAITED_PAUSE_S
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.core.policy.robots_rules import (
    MOST_ROBOTS_REDIRECTS,
    ROBOTS_LIFETIME_S,
    RobotsRules,
)

_MOST_DEAD_PROXIES = 20
_GIVEN_UP_FOR_S = 300


@dataclass(slots=True, eq=False)
class Origin:
    url: str
    agents: frozenset[str] = frozenset()  # Their groups in robots.txt apply beside ours.
    rules: RobotsRules | None = None
    trusted_until: float = 0
    probing: bool = False
    probe_hops: tuple[str, ...] = ()
    failed_probes: int = 0
    failed_proxies: int = 0
    next_probe_at: float = 0
    outage_cause: str = ""
    refusal: Verdict | None = None
    refused_until: float = 0
    failed_tasks: int = 0  # This counts different tasks that failed in a row.
    failed_tasks_allowed: int = 4

    @property
    def probe_url(self) -> str:
        return self.probe_hops[-1] if self.probe_hops else f"{self.url}/robots.txt"

    @property
    def crawl_delay_s(self) -> float:
        return self.rules.crawl_delay_s if self.rules and not self.refusal else 0

    def needs_probe(self, now: float) -> bool:
        return now >= self.trusted_until

    def refusal_at(self, now: float) -> Verdict | None:
        return self.refusal if now < self.refused_until else None

    def learn(self, rules: RobotsRules, now: float) -> None:
        self.rules, self.trusted_until = rules, now + ROBOTS_LIFETIME_S
        self.probe_hops, self.failed_probes, self.next_probe_at, self.refusal = (), 0, 0, None
        self.failed_proxies = 0
        if rules.crawl_delay_s > LONGEST_AWAITED_PAUSE_S:
            detail = f"robots.txt asks for {rules.crawl_delay_s:.0f} s between requests"
            self.refusal = transient(Reason.CRAWL_DELAY, detail)
            self.refused_until = self.trusted_until

    def probe_answered(
        self, status: int, redirect: str | None, rules: RobotsRules, now: float
    ) -> Verdict | None:
        """Take in the answer to `probe_url`. Return the failure if the site could not serve it."""
        if status >= 500 or status == 429:
            cause = "the site asks for fewer requests" if status == 429 else "the site seems down"
            return transient(Reason.ROBOTS_UNAVAILABLE, f"{cause}: HTTP {status} for robots.txt")
        if redirect and len(self.probe_hops) < MOST_ROBOTS_REDIRECTS:
            self.probe_hops += (redirect,)
        else:
            # RFC 9309 counts the file as absent after a 4xx or too many redirects.
            self.learn(rules if status < 300 else RobotsRules(agents=self.agents), now)
        return None

    def tries_another_proxy(self) -> bool:
        """Count a probe that never reached the site, and tell whether it goes unpunished."""
        self.failed_proxies += 1
        return self.failed_proxies <= _MOST_DEAD_PROXIES

    def probe_failed(self, failure: Verdict, *, retries: int, now: float, jitter: float) -> None:
        self.probe_hops = ()
        self.failed_probes += 1
        self.outage_cause = failure.detail or failure.reason or ""
        if failure.error is Error.PERMANENT or self.failed_probes > retries:
            tries = f", {self.failed_probes} times" if self.failed_probes > 1 else ""
            self.refusal = replace(failure, detail=self.outage_cause + tries)
            self.refused_until, self.next_probe_at = now + _GIVEN_UP_FOR_S, 0
        else:
            self.next_probe_at = now + retry_wait_s(self.failed_probes, jitter=jitter)

    def task_answered(self) -> None:
        self.failed_tasks = 0

    def task_failed(self, now: float) -> None:
        if self.needs_probe(now):
            return
        self.failed_tasks += 1
        if self.failed_tasks >= self.failed_tasks_allowed:
            # Doubling keeps a site with many broken pages from being asked over and over.
            self.failed_tasks, self.trusted_until = 0, 0
            self.failed_tasks_allowed = min(2 * self.failed_tasks_allowed, 32)
