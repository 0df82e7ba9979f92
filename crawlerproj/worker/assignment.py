"""What a Scrapy process works on, and how its components find the worker that does it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.periodic_jobs import PeriodicJob
from crawlerproj.worker.site_access import SiteAccess
from crawlerproj.worker.worker import Worker

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Assignment:
    """What a spider wants its process to work on."""

    execution: Execution | None  # None stands for all executions that nobody is attached to.
    processes: bool
    detached: bool = False  # The execution is left to other workers, so there is nothing to do.
    jobs: Sequence[PeriodicJob] = ()


class AddonBase:
    """The part of the add-on that components see."""

    settings: Settings
    assignment: Assignment
    worker: Worker | None = None  # `scrapy shell` and its like need no servers, and have none.
    sites: SiteAccess

    @property
    def is_standing(self) -> bool:
        return self.worker is not None and self.worker.state.attached is None


def addon_of(crawler: Crawler) -> AddonBase:
    if addon := crawler.get_addon(AddonBase):
        return addon
    raise BadInput('crawlerproj\'s components need its add-on: ADDONS = {"crawlerproj.Addon": 0}')


def worker_of(crawler: Crawler) -> Worker:
    if worker := addon_of(crawler).worker:
        return worker
    raise NotConfigured


def off_the_loop(function: Callable[[], Result]) -> Result:
    """Run set-up code in a thread, where it can start event loops of its own, and wait for it."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()
