"""What one process holds of one execution."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from crawlerproj.core.model.crawler import Render
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.page import SitemapNote
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.admission import Admission
from crawlerproj.core.policy.duplicate_traps import DuplicateTraps
from crawlerproj.core.policy.logins import OwnOrigins
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.quotas import Demand
from crawlerproj.stores.frontier.messages import Build, TaskAck
from crawlerproj.worker.site_session import Cookies

if TYPE_CHECKING:
    from crawlerproj.worker.queues import Lane

_MOST_SITES_REMEMBERED = 5000
Origins = OrderedDict[str, dict[str, Origin]]  # By site, and then by URL.


class Run:
    def __init__(
        self, execution: Execution, build: Build, admission: Admission, starts: list[str]
    ) -> None:
        self.execution = execution
        self.build = build
        self.admission = admission
        self.options = execution.crawler.options
        self.started_at = execution.created_at.timestamp()
        self.interval_s = 1 / self.options.rate if self.options.rate else 0.0
        self.own_origins = OwnOrigins(starts if self.options.auth else ())
        self.runs_errands = bool(self.options.auth) or self.options.render is not Render.NEVER
        self.secrets: Mapping[str, str] | None = None
        self.copies = DuplicateTraps()
        self.capped = False
        self.scope_revision = 0
        self.resumptions = -1  # Of the execution, when this process last marked it running.
        self.stopped = False
        self.served_at = 0.0
        self.open = 0
        self.unflushed = 0
        self.lanes: dict[str, Lane] = {}
        self.ready: dict[Lane, None] = {}  # Those that could start a request now, in turn.
        # Not yet told to Redis:
        self.links: list[Task] = []
        self.acks: list[TaskAck] = []
        self.sitemap_notes: list[SitemapNote] = []
        self.touched: set[Lane] = set()
        self.origins: Origins = OrderedDict()

    @cached_property
    def cookies(self) -> Cookies:
        return Cookies()

    @property
    def has_news(self) -> bool:
        return bool(self.links or self.acks or self.touched or self.sitemap_notes)

    @property
    def idle(self) -> bool:
        return not (self.lanes or self.unflushed or self.has_news)

    def origins_of(self, site: str) -> dict[str, Origin]:
        """They outlive a lease, so robots.txt is not read again for each."""
        origins = self.origins.setdefault(site, {})
        self.origins.move_to_end(site)
        if len(self.origins) > _MOST_SITES_REMEMBERED:
            self.origins.popitem(last=False)
        return origins

    def origin_for_errands(self, url: str) -> Origin:
        """Apart from the lanes' own, whose Crawl-delay and outages bind a whole site."""
        return self.origins_of(f"for errands: {url}").setdefault(url, Origin(url))

    def demand(self, most: int) -> Demand:
        """Counting stops at `most`, so the cost does not grow with the number of sites."""
        runnable = 0
        for lane in self.ready:
            if runnable >= most:
                break
            runnable += lane.room
        return Demand(
            self.execution.id,
            self.execution.crawler.brand,
            self.started_at,
            self.execution.is_first,
            self.open,
            runnable,
            self.served_at,
        )
