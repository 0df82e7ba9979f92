"""Puts a request under the pace of the site that it goes to, where that is not its task's site.

Such are the hops of a robots.txt redirect, the steps of a single sign-on, and a browser's requests
to third parties.
"""

import asyncio
import contextlib
import random
from collections.abc import AsyncIterator

from crawlerproj.core.model.outcome import Reason, transient
from crawlerproj.core.policy.leasing import CONTESTED_LEASE_S
from crawlerproj.core.policy.pace import LONGEST_AWAITED_PAUSE_S, LONGEST_HELD_WAIT_S
from crawlerproj.core.policy.urls import site_of
from crawlerproj.worker.fetch import Fetch, Interrupted
from crawlerproj.worker.queues import SiteQueue
from crawlerproj.worker.robots_fetch import RobotsFetch
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded
from crawlerproj.worker.site_access import SiteAccess

_PATIENCE_OF_ROBOTS_S = 2  # It holds a slot meanwhile, and loses nothing by coming back later.
_LONGEST_SLEEP_S = 1


@contextlib.asynccontextmanager
async def lease_for(fetch: Fetch, sites: SiteAccess) -> AsyncIterator[None]:
    try:
        queue = await _queue_for(fetch, sites)
    except Interrupted:
        fetch.put_back()
        raise AlreadyHandled from None
    with fetch.paced_by(queue):
        yield


async def _queue_for(fetch: Fetch, sites: SiteAccess) -> SiteQueue:
    site, started = site_of(fetch.url), fetch.now()
    patience_s = _PATIENCE_OF_ROBOTS_S if isinstance(fetch, RobotsFetch) else LONGEST_HELD_WAIT_S
    # Two workers may each hold the site that the other needs, and then one has to give way.
    gives_way_at = started + CONTESTED_LEASE_S * random.uniform(1.5, 2.5)
    fetch.leave_own_site()
    while fetch.is_wanted and not (fetch.lease_is_ending and fetch.now() > gives_way_at):
        queue, due = await sites.try_to_hold(site, fetch)
        now = fetch.now()
        if max(due, now) > started + patience_s:
            if isinstance(fetch, RobotsFetch) and due - now <= LONGEST_AWAITED_PAUSE_S:
                fetch.postpone(due)
                raise AlreadyHandled
            detail = f"{site} has no turn for us within {max(due, now) - started:,.0f} s"
            raise TaskEnded(transient(Reason.CRAWL_DELAY, detail))
        if queue and queue.site.pace.paused_until <= now:
            return queue
        await asyncio.sleep(min(max(due - now, 0), _LONGEST_SLEEP_S))
    raise Interrupted
