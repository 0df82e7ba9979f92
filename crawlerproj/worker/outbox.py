"""Holds what a user's spider has produced outside a task's result, until the stores have it.

It outlives a Redis session, because nothing would make the spider produce these things again.
"""

import asyncio
import secrets
from asyncio import to_thread
from collections.abc import Callable
from datetime import datetime

from crawlerproj.control.coordinator.spider_requests import unrecorded_requests
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.item import ItemBatch
from crawlerproj.core.model.task import RequestTask
from crawlerproj.stores.frontier.messages import ExecutionStatus
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.records.mongo_records import Records


class Outbox:
    """A request is saved in MongoDB before its parent's row is, and before Redis hears of it."""

    def __init__(self, records: Records, execution: Execution) -> None:
        self.execution = execution
        self._records = records
        self._id = secrets.token_hex(6)
        self._saving = asyncio.Lock()
        self._new: list[RequestTask] = []
        self._revised: list[RequestTask] = []
        self._items: list[ItemBatch] = []
        self._cookies: dict[str, bytes] = {}
        self._unoffered: list[RequestTask] = []
        self._cookies_read_at: datetime | None = None
        self._checked_at: tuple[object, ...] = ()
        self.additions = 0
        self.settled = False  # All requests so far, of every process, have their rows.
        self.on_cookie: Callable[[bytes], None] | None = None

    @property
    def has_requests(self) -> bool:
        return bool(self._new or self._unoffered)

    def add(self, task: RequestTask) -> None:
        self._new.append(task)
        self.additions, self.settled = self.additions + 1, False

    def revise(self, task: RequestTask) -> None:
        self._revised.append(task)

    def add_items(self, batch: ItemBatch) -> None:
        self._items.append(batch)
        self.additions, self.settled = self.additions + 1, False

    def add_cookie(self, name: str, cookie: bytes) -> None:
        self._cookies[name] = cookie

    def check_again(self) -> None:
        """Have `note_status` look once more for requests that were saved but never queued."""
        self._checked_at = ()

    async def save(self) -> None:
        """Write all that was added before this call to MongoDB. Safe to repeat after an outage."""
        async with self._saving:
            new, revised, items = self._new[:], self._revised[:], self._items[:]
            cookies = dict(self._cookies)
            if not (new or revised or items or cookies):
                return
            await to_thread(self._write, new, revised, items, cookies)
            del self._new[: len(new)], self._revised[: len(revised)], self._items[: len(items)]
            self._cookies = {k: v for k, v in self._cookies.items() if cookies.get(k) is not v}
            self._unoffered += new

    async def offer(
        self, frontier: Frontier, worker: str, status: ExecutionStatus | None
    ) -> list[RequestTask]:
        """Queue the saved requests in Redis, and return them. They wait if it has no frontier."""
        tasks = self._unoffered[:]
        if not (tasks and status and status.generation):
            return []
        if not await frontier.admit(worker, status.build, tasks):
            return []
        del self._unoffered[: len(tasks)]
        return tasks

    async def note_status(self, status: ExecutionStatus, additions: int) -> None:
        """Work out whether all is done. `additions` was read before the last save and offer."""
        self.settled = False
        if not status.complete or additions != self.additions or self.has_requests:
            return
        if not status.capped and status.progress != self._checked_at:
            # A process may have died between saving a request and queueing it.
            self._unoffered += await to_thread(unrecorded_requests, self._records, self.execution)
            self._checked_at = status.progress
        self.settled = additions == self.additions and not self.has_requests

    async def read_cookies(self) -> None:
        """Take in the cookies that an earlier process, or another one, has got from the sites."""
        if self.on_cookie:
            arguments = self.execution.id, self._id, self._cookies_read_at
            for at, cookie in await to_thread(self._records.cookies.set_by_others, *arguments):
                self._cookies_read_at = max(at, self._cookies_read_at or at)
                self.on_cookie(cookie)

    def _write(
        self,
        new: list[RequestTask],
        revised: list[RequestTask],
        items: list[ItemBatch],
        cookies: dict[str, bytes],
    ) -> None:
        records, execution = self._records, self.execution
        records.cookies.save(execution.id, self._id, cookies)  # The requests may depend on them.
        records.requests.add(execution.id, new)
        records.requests.revise(execution.id, revised)
        records.items.write([(execution, batch) for batch in items])
