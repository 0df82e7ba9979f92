"""Collects what users' code makes of one task, wherever in Scrapy that code runs.

Scrapy does not tell a scheduler or a pipeline which request its argument came from. Each task runs
in an asyncio context of its own instead, which its middlewares, callback and pipelines inherit.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from crawlerproj.items import PageItem


@dataclass(slots=True, eq=False)
class TaskOutput:
    key: str  # The keys of its items and of its unfiltered requests derive from this.
    url: str | None = None
    depth: int = -1  # Its requests lie one deeper.
    private: bool | None = None  # Its requests inherit this; see RequestTask.
    page: str | None = None
    from_the_web: bool = False
    is_message: bool = False
    not_before: float = 0  # Its answer was a redirect that asked for a wait.
    items: list[str] = field(default_factory=list)
    links: dict[str, None] = field(default_factory=dict)
    repeats: Counter[bytes] = field(default_factory=Counter)  # It counts unfiltered requests.
    local_requests: list[asyncio.Task[None]] = field(default_factory=list)
    page_item: PageItem | None = None  # The result of a strategy spider's own task.
    error: str | None = None
    interrupted: bool = False  # A request that it needed was not sent, so it has to run again.
    closed: bool = False


_CURRENT: ContextVar[TaskOutput | None] = ContextVar("task_output", default=None)


def current_output() -> TaskOutput | None:
    output = _CURRENT.get()
    # Timers keep the context in which they were set, also after that task has ended.
    return None if output is None or output.closed else output


@contextmanager
def producing(output: TaskOutput) -> Iterator[TaskOutput]:
    token = _CURRENT.set(output)
    try:
        yield output
    finally:
        output.closed = True
        _CURRENT.reset(token)
