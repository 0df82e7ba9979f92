"""Runs a spider in this process. `crawlerproj` and `scrapy crawl` both come through here."""

import asyncio
import contextlib
import logging
import os
import signal
import threading
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings as ScrapySettings

from crawlerproj.cli import INTERRUPTED
from crawlerproj.cli.display import UPDATE_EVERY_S, Display
from crawlerproj.cli.summary import Ending
from crawlerproj.cli.terminal import on_stop_signals
from crawlerproj.control.coordinator.tidying import tidy
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import BadInput, CrawlerprojError, NotFound, Unavailable
from crawlerproj.core.model.execution import Execution
from crawlerproj.worker.assignment import AddonBase, addon_of, worker_of
from crawlerproj.worker.progress import progress_of
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)
_FAREWELL_S = 1.5
_MISTAKES_IN_SETTINGS = (ImportError, NameError, OSError, TypeError, ValueError)


def new_process(overrides: Mapping[str, object]) -> AsyncCrawlerProcess:
    settings = ScrapySettings()
    settings.setmodule("crawlerproj.settings", priority="project")
    for name, value in overrides.items():
        try:
            settings.set(name, value, priority="cmdline")
        except _MISTAKES_IN_SETTINGS:
            raise _bad_settings(f"{name} is no JSON object") from None
    if "LOG_LEVEL" in overrides or "LOG_FILE" in overrides:
        logging.root.handlers.clear()  # Scrapy's own log takes over.
        logging.getLogger("crawlerproj").setLevel(logging.NOTSET)
    else:
        settings.setdict({"LOG_INSTALL_ROOT_HANDLER": False, "LOG_VERSIONS": []}, "cmdline")
    settings.set("LOG_LEVEL", str(settings["LOG_LEVEL"]).upper(), priority="cmdline")
    try:
        return AsyncCrawlerProcess(settings)
    except _MISTAKES_IN_SETTINGS as error:
        raise _bad_settings(error) from error


def _bad_settings(cause: object) -> BadInput:
    return BadInput(f"Scrapy cannot start with these settings: {cause}")


class Runner:
    """The first SIGINT or SIGTERM drains, and the second stops at once.

    A supervised process drains also when its standard input closes, and only its supervisor
    forces it: a signal to the process group would otherwise count twice.
    """

    def __init__(self, display: Display | None = None, *, supervised: bool = False) -> None:
        self._display = display
        self._supervised = supervised
        self._worker: Worker | None = None
        self._stop_asked = False
        self._watch: asyncio.Task[None] | None = None

    def run(
        self, process: AsyncCrawlerProcess, crawler: Crawler, arguments: Mapping[str, Any]
    ) -> AddonBase:
        """Run the spider to its end, and return its add-on. Raise what its set-up raised."""
        self._loop = asyncio.get_event_loop()
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)
        on_stop_signals(self._signalled)
        try:
            task = process.crawl(crawler, **arguments)
            process.start(install_signal_handlers=False)
        finally:
            self._closed()
        if self._worker is None and isinstance(task.exception(), _MISTAKES_IN_SETTINGS):
            raise _bad_settings(task.exception())
        task.result()
        if crash := worker_of(crawler).crash:
            raise crash
        return addon_of(crawler)

    def _signalled(self, number: int, _: object) -> None:
        if self._stop_asked and not self._supervised and number != signal.SIGHUP:
            self._closed()
            if self._worker:
                farewell = threading.Thread(target=self._worker.abandon, daemon=True)
                farewell.start()
                farewell.join(_FAREWELL_S)
            os._exit(INTERRUPTED)  # Threads may be waiting for a store that is down.
        self._stop_asked = True
        self._loop.call_soon_threadsafe(self._drain)

    def _drain(self) -> None:
        if self._supervised:
            self._loop.remove_reader(0)
        if self._worker and not (self._worker.state.draining or self._worker.state.done):
            force = "" if self._supervised else " Another Ctrl-C stops at once."
            logger.info("Stopping once the open requests are stored.%s", force)
            self._worker.state.drain()

    def _opened(self, spider: Spider) -> None:
        self._worker = worker_of(spider.crawler)
        if self._stop_asked:
            self._drain()
        elif self._supervised:
            self._loop.add_reader(0, self._drain)
        if self._display and self._worker.state.attached:
            self._watch = asyncio.create_task(_show_progress(spider.crawler, self._display))

    def _closed(self) -> None:
        if self._watch:
            self._watch.cancel()
        if self._display:
            with contextlib.suppress(OSError):
                self._display.close()


async def _show_progress(crawler: Crawler, display: Display) -> None:
    worker = worker_of(crawler)
    while not worker.state.done:
        failed = crawler.stats.get_value("tasks/failed", 0)
        with contextlib.suppress(OSError):  # The terminal may have been closed.
            display.update(progress_of(worker, failed))
        await asyncio.sleep(UPDATE_EVERY_S)


def ending_of(addon: AddonBase, started: Execution) -> Ending:
    """Sum up the execution that the process was attached to, and process its pages if asked."""
    assert addon.worker
    backends, crawler = addon.worker.backends, started.crawler
    execution = backends.records.executions.get(started.id)
    if execution is None:
        raise NotFound(f"{crawler.name} was deleted while it ran")
    # On a laptop there may never be a coordinator.
    with contextlib.suppress(Unavailable):
        if execution.state.ended:
            tidy(backends, datetime.now(UTC), crawler)
    ending = Ending(backends.records.summary(execution), interrupted=not addon.worker.state.done)
    if addon.assignment.processes and execution.state.ended and not ending.interrupted:
        from crawlerproj.cli.process_commands import process_now

        on_stop_signals(signal.default_int_handler)
        try:
            process_now(backends, crawler)
        except (CrawlerprojError, KeyboardInterrupt) as error:
            logger.warning(
                "The pages are stored, but not all are searchable yet: %s. "
                "A worker goes on with that, or: %s process %s",
                *(str(error).rstrip(".") or "interrupted", program(), crawler.reference),
            )
            return replace(ending, interrupted=isinstance(error, KeyboardInterrupt))
        execution = backends.records.executions.get(started.id) or execution
        return Ending(replace(ending.summary, execution=execution), searchable=True)
    return ending
