"""Gets hold of a site for a request that is no task, such as one of a media pipeline."""

from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.admission import Admission
from crawlerproj.core.policy.pace import Pace
from crawlerproj.core.policy.scope import Scope
from crawlerproj.stores.frontier.messages import Build, OpenedQueue
from crawlerproj.stores.frontier.redis_frontier import FrontierLost
from crawlerproj.worker.clock import SharedClock
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.fetch import Fetch, Interrupted, Slots
from crawlerproj.worker.queues import ExecutionState, SiteQueue
from crawlerproj.worker.site_session import Credentials
from crawlerproj.worker.worker import Worker

_ASK_AGAIN_S = 0.1


class HeldSite(NamedTuple):
    slots: Slots
    queue: SiteQueue


class SiteAccess(Protocol):
    async def hold(self, site: str, within: Fetch | None) -> HeldSite:
        """Wait until this process may send to the site. Raise Interrupted if it is stopping.

        `within` is the fetch, if any, whose middleware waits for this request.
        """

    async def try_to_hold(self, site: str, fetch: Fetch) -> tuple[SiteQueue | None, float]:
        """Return the fetch's queue for the site if it can be had soon, and the site's next turn."""


class LeasedSites:
    """Leases the site like any other, so the request shares its pace with the whole fleet."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    async def hold(self, site: str, within: Fetch | None) -> HeldSite:
        worker, asked = self._worker, False
        while not worker.state.done:
            if session := worker.session:
                assert worker.state.attached
                queue = session.leases.open_queue_of(worker.state.attached, site)
                # A lease that is ending waits for `within`, which in turn waits for this request.
                if queue and (not queue.leaving or (within and within.is_on(queue))):
                    return HeldSite(session.dispatcher, queue)
                if worker.state.draining:
                    break
                session.leases.needed[worker.state.attached].add(site)
                if not asked:
                    session.frontier_sync.poll_now()
            asked = True
            await worker.state.polled.wait(1)
        raise Interrupted

    async def try_to_hold(self, site: str, fetch: Fetch) -> tuple[SiteQueue | None, float]:
        worker, session, execution = self._worker, self._worker.session, fetch.execution.id
        if session is None:
            raise Interrupted

        def held() -> SiteQueue | None:
            queue = session.leases.open_queue_of(execution, site)
            # Two leases that are both ending must not wait for each other.
            return queue if queue and (not queue.leaving or fetch.lease_is_ending) else None

        if not (queue := held()):
            if worker.state.draining:
                raise Interrupted
            session.leases.needed[execution].add(site)
            session.frontier_sync.poll_soon()
            await worker.state.polled.wait(1)
        if queue := queue or held():
            return queue, queue.paced_until
        try:
            due = await worker.frontier.site_due(site)
        except FrontierLost:
            raise Interrupted from None
        return None, max(due, fetch.now() + _ASK_AGAIN_S)


class LocalSites:
    """Keeps each site's pace in this process alone, for commands that run without servers."""

    def __init__(self, settings: Settings, options: Options, robots_agents: frozenset[str]) -> None:
        self._dispatcher = Dispatcher(
            settings, SharedClock(), holds_leases=lambda: True, wake_engine=lambda: None
        )
        crawler = Crawler("", "", "", "", "", 0, options)
        retries, now = options.retries or 0, datetime.now(UTC)
        execution = Execution("", crawler, 1, State.RUNNING, retries, frozenset(), now)
        admission, credentials = Admission(Scope(options, ())), Credentials(crawler, (), settings)
        self._state = ExecutionState(execution, Build("", 1), admission, credentials)
        self._state.robots_agents = robots_agents

    async def hold(self, site: str, within: Fetch | None) -> HeldSite:
        queue = self._state.queues.get(site) or self._dispatcher.open_queue(
            self._state, OpenedQueue("", site, Pace(), "")
        )
        return HeldSite(self._dispatcher, queue)

    async def try_to_hold(self, site: str, fetch: Fetch) -> tuple[SiteQueue | None, float]:
        queue = (await self.hold(site, fetch)).queue
        return queue, queue.paced_until
