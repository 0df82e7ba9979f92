"""What all spiders share: they read what the scheduler gives them, and yield one item for each."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Reason, Verdict, permanent
from crawlerproj.items import Ended, PageItem, visit_of
from crawlerproj.processing.launcher import ProcessorLauncher
from crawlerproj.spiders.parse_response import read_response
from crawlerproj.spiders.sitemaps import follow_sitemap, pass_over_sitemap
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.task_fetch import Visit
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
_REDIS_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 5}


class FrontierSpider(Spider):
    worker: Worker

    def work_with(self, worker: Worker) -> None:
        self.worker = worker
        _warn_if_the_egg_is_shadowed()
        # scrapy-redis's components are to use the same Redis, also when it is the local one.
        address = worker.backends.redis
        resolved = {"REDIS_URL": address.url, "REDIS_HOST": None, "REDIS_PORT": None}
        self.crawler.settings.setdict(resolved, priority="cmdline")
        self.crawler.settings.set("REDIS_PARAMS", _REDIS_TIMEOUTS | address.params, "cmdline")

    def processor_for(self, crawler_id: str | None) -> ProcessorLauncher:
        """For that crawler, or else for all."""
        self._launcher = ProcessorLauncher(crawler_id)
        self.crawler.signals.connect(self._stop_the_processor, signals.spider_closed)
        return self._launcher

    async def _stop_the_processor(self) -> None:
        await asyncio.to_thread(self._launcher.close)

    async def start(self) -> AsyncIterator[Any]:
        """Start URLs go into the frontier like any link, so no request starts here."""
        return
        yield

    def parse(self, response: Response, **_: Any) -> PageItem:
        visit = _visit_behind(response.request)
        try:
            return read_response(response, visit)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in a native parser is no Exception.
            return PageItem(visit.url, visit, _internal_error(visit, error))

    async def parse_sitemap(self, response: Response) -> None:
        visit = _visit_behind(response.request)
        try:
            await follow_sitemap(response, visit)
        except Exception as error:
            pass_over_sitemap(visit, _internal_error(visit, error))

    def report_failure(self, failure: Failure) -> PageItem | None:
        visit, error = _visit_behind(failure.request), failure.value  # type: ignore[attr-defined]
        assert error is not None
        if visit.concluded:
            return None
        verdict = error.verdict if isinstance(error, Ended) else _internal_error(visit, error)
        if visit.is_page:
            return PageItem(visit.url, visit, verdict)
        if visit.is_probe:
            visit.origin.probe_failed(verdict, retries=0, now=visit.now(), jitter=0)
            visit.conclude()
        else:
            pass_over_sitemap(visit, verdict)
        return None


def _visit_behind(request: Request | None) -> Visit:
    visit = request and visit_of(request)
    assert visit
    return visit


def _internal_error(visit: Visit, error: BaseException) -> Verdict:
    """A fault of ours costs one page, never the crawl."""
    logger.error("Could not handle %s: %r", visit.url, error)
    logger.debug("The traceback:", exc_info=error)
    return permanent(Reason.INTERNAL, type(error).__name__)


def backends_of(crawler: Crawler) -> Backends:
    names = (name.upper() for name in Settings.model_fields)
    return Backends(Settings.load({n: crawler.settings[n] for n in names if n in crawler.settings}))


def off_the_loop(function: Callable[[], Result]) -> Result:
    """For set-up, which may block since nothing runs yet, but needs event loops of its own."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def take_flag(arguments: dict[str, Any], name: str, *, default: bool) -> bool:
    try:
        return TypeAdapter(bool).validate_python(arguments.pop(name, default))
    except ValidationError:
        raise BadInput(f"{name} must be 1 or 0") from None


def _warn_if_the_egg_is_shadowed() -> None:
    if "SCRAPY_PROJECT" in os.environ and ".egg" not in __file__:
        for egg in (entry for entry in sys.path if entry.endswith(".egg")):
            logger.warning(
                "This job runs the code in %s, not the deployed %s. Start Scrapyd where Python "
                "cannot import crawlerproj otherwise.",
                Path(__file__).parents[1],
                egg,
            )
