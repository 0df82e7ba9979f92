"""The Scrapy add-on that builds a process's worker. Components get the worker with `worker_of`."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, TypeVar, runtime_checkable

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.misc import load_object

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.processing.launcher import ProcessorLauncher
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import PeriodicJob
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
_STORE_PIPELINE = "crawlerproj.pipelines.store.StorePipeline"
_REDIS_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 5}


@dataclass(frozen=True, slots=True)
class Assignment:
    """What a spider wants its process to work on."""

    execution: Execution | None  # None stands for all executions that nobody is attached to.
    processes: bool
    detached: bool = False  # The execution is left to other workers, so there is nothing to do.
    jobs: Sequence[PeriodicJob] = ()


@runtime_checkable
class Assigning(Protocol):
    # The command line opens the stores before it pays for importing Scrapy, and passes them on.
    opened_backends: Backends | None

    def assignment(self, backends: Backends) -> Assignment: ...


class Addon:
    worker: Worker
    assignment: Assignment

    def __init__(self, crawler: Crawler, spider: Assigning) -> None:
        self._crawler = crawler
        self._spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, Assigning):
            raise NotConfigured
        return cls(crawler, crawler.spider)

    def update_settings(self, settings: ScrapySettings) -> None:
        """Open the stores and build the worker. Scrapy calls this before it builds a component."""
        _warn_if_the_egg_is_shadowed()
        _check_that_results_are_stored(settings)
        backends = self._spider.opened_backends or _open_backends(settings)
        # scrapy-redis's components are to use the same Redis, also when it is the local one.
        resolved = {"REDIS_URL": backends.redis.url, "REDIS_HOST": None, "REDIS_PORT": None}
        settings.setdict(resolved, priority="cmdline")
        settings.set("REDIS_PARAMS", _REDIS_TIMEOUTS | backends.redis.params, priority="cmdline")

        self.assignment = assignment = self._spider.assignment(backends)
        execution, jobs = assignment.execution, list(assignment.jobs)
        if assignment.processes:
            self._launcher = ProcessorLauncher(execution.crawler.id if execution else None)
            self._crawler.signals.connect(self._stop_the_processor, signals.spider_closed)
            jobs.append(self._launcher)
        attached = execution.id if execution and not assignment.detached else None
        self.worker = Worker(backends, attached=attached, jobs=jobs)
        if assignment.detached:
            self.worker.state.finish()

    async def _stop_the_processor(self) -> None:
        await asyncio.to_thread(self._launcher.close)


def addon_of(crawler: Crawler) -> Addon:
    if addon := crawler.get_addon(Addon):
        return addon
    raise BadInput(
        "crawlerproj's components need its add-on, which serves only its own spiders and their "
        "subclasses. Run other spiders, `scrapy shell` and `scrapy fetch` outside this project."
    )


def worker_of(crawler: Crawler) -> Worker:
    return addon_of(crawler).worker


def off_the_loop(function: Callable[[], Result]) -> Result:
    """Run set-up code in a thread, where it can start event loops of its own, and wait for it."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def _open_backends(settings: ScrapySettings) -> Backends:
    names = (name.upper() for name in Settings.model_fields)
    backends = Backends(Settings.load({name: settings[name] for name in names if name in settings}))
    off_the_loop(backends.check)
    return backends


def _check_that_results_are_stored(settings: ScrapySettings) -> None:
    pipelines = settings.get_component_priority_dict_with_base("ITEM_PIPELINES")
    if not any(issubclass(load_object(path), load_object(_STORE_PIPELINE)) for path in pipelines):
        raise BadInput(
            f"ITEM_PIPELINES switches off {_STORE_PIPELINE}, without which no task ever ends. "
            "Leave it on, or replace it by a subclass."
        )


def _warn_if_the_egg_is_shadowed() -> None:
    if "SCRAPY_PROJECT" in os.environ and ".egg" not in __file__:
        for egg in (entry for entry in sys.path if entry.endswith(".egg")):
            logger.warning(
                "This job runs the code in %s, not the deployed %s. Start Scrapyd where Python "
                "cannot import crawlerproj otherwise.",
                Path(__file__).parent,
                egg,
            )
