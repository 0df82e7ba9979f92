"""One request on its way through Scrapy."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from crawlerproj.core.policy.address_rule import Private
from crawlerproj.stores.secret_encryption import secrets_of
from crawlerproj.worker.queues import Lane

if TYPE_CHECKING:
    from crawlerproj.worker.dispatcher import Dispatcher


class Call(ABC):
    def __init__(self, dispatcher: Dispatcher, lane: Lane, url: str) -> None:
        self.dispatcher = dispatcher
        self.lane = lane
        self.run = lane.run
        self.url = url
        self.sent_at: float | None = None
        self.status: int | None = None
        self.private_allowed: Private = False
        self.cookie_set = False
        self.deadline: asyncio.Timeout | None = None  # While its request is open.
        self.aborted = False
        self.until_concluded = ExitStack()

    @property
    def secrets(self) -> Mapping[str, str]:
        """Raises SecretMissing."""
        if self.run.secrets is None:
            self.run.secrets = secrets_of(self.run.execution.crawler, self.dispatcher.settings)
        return self.run.secrets

    def now(self) -> float:
        return self.dispatcher.clock.now()

    def send(self) -> bool:
        """Count the request in the pace, unless the lease or the site's patience has just ended."""
        lane, site, now = self.lane, self.lane.site, self.now()
        if not self.dispatcher.holds_leases() or site.pace.paused_until > now:
            return False
        self.sent_at = lane.last_start = site.pace.last_start = now
        site.pace.last_interval_s = self.run.interval_s
        site.unsent.discard(self)
        site.requests += 1
        if lane.gap_s:
            self.dispatcher.review(site)
        return True

    def abort_in(self, seconds: float) -> None:
        if self.deadline and not self.deadline.expired():
            self.aborted = True
            self.deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    def lift_deadline(self) -> None:
        """The answer is complete, so a wait for memory is not the site's fault."""
        if self.deadline and not self.deadline.expired() and not self.aborted:
            self.deadline.reschedule(None)

    @property
    @abstractmethod
    def failed_before(self) -> bool: ...

    @abstractmethod
    def answered(self) -> None:
        """Its connection is free again."""

    @abstractmethod
    def put_back(self) -> None:
        """It cannot be sent now."""

    @abstractmethod
    def send_again(self) -> bool:
        """Put it back without counting the attempt. It works once."""
