"""The scheduler's state machine without Redis, Scrapy's engine or the passing of real time."""

import asyncio
import functools
from datetime import UTC, datetime

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.admission import Admission
from crawlerproj.core.policy.pace import Pace
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import target_of
from crawlerproj.scheduler import QuotaAllocator
from crawlerproj.stores.frontier.messages import Build, OpenedQueue
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.queues import ExecutionState
from crawlerproj.worker.site_session import Credentials

START = 1_000_000.0


def in_a_loop(test):
    """The dispatcher sets timers, so it needs a running loop, though no timer gets to fire."""

    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run


class Rig:
    def __init__(self, slots=8):
        self.time, self.leased = START, True
        self.dispatcher = Dispatcher(
            Settings(concurrent_requests=slots),
            self,
            holds_leases=lambda: self.leased,
            wake_engine=lambda: None,
        )
        self._quotas = QuotaAllocator()

    def now(self):
        return self.time

    def advance(self, seconds):
        self.time += seconds
        for site in self.dispatcher.sites.values():
            self.dispatcher.review(site)

    def execution(self, name="a", *, retries=2, **options):
        options = Options(**{"rate": 0} | options)
        crawler = Crawler(name, name, name, "", "http://a.test/", 1, options)
        created_at = datetime.fromtimestamp(self.time, UTC)
        execution = Execution(name, crawler, 1, State.RUNNING, retries, frozenset(), created_at)
        state = ExecutionState(
            execution,
            Build(name, 1),
            Admission(Scope(options, [crawler.first_url])),
            Credentials(crawler, [crawler.first_url], self.dispatcher.settings),
        )
        self.dispatcher.executions[state.build] = state
        return state

    def queue(self, state, tasks=3, *, site="a.test", robots=b"", handover_state="", **fields):
        """Lease a site with the tasks /0, /1 and so on. `robots=None` leaves robots.txt unread."""
        opened = OpenedQueue(state.execution.id, site, Pace(), handover_state)
        queue = self.dispatcher.open_queue(state, opened)
        for number in range(tasks):
            queue.add(Task(f"http://{site}/{number}", **fields), None)
        if robots is not None:
            queue.buffer[0].origin.probe_answered(200, None, RobotsRules(robots), self.time)
            queue.site.update_limits()
        self.dispatcher.review(queue.site)
        return queue

    def next(self):
        return self._quotas.next_fetch(self.dispatcher)

    def send_all(self):
        """Start every request that may start now."""
        fetches = []
        while fetch := self.next():
            fetch.note_sent()
            fetches.append(fetch)
        return fetches


def paths(fetches):
    return [target_of(fetch.url) for fetch in fetches]
