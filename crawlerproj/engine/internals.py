"""Every use of Scrapy's undocumented parts but the downloader's. They tie us to one version."""

import inspect
from collections.abc import Mapping
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.python.failure import Failure

Fields = Mapping[bytes, list[bytes]]


def wake_engine(crawler: Crawler) -> None:
    """Make the engine ask the scheduler now. When idle, it asks only every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def failure_of(error: Exception | None = None) -> Failure:
    """Wrap the error, or else the one that is being handled, for an errback."""
    return Failure(error)  # type: ignore[no-untyped-call]


def fail_without_download(crawler: Crawler, request: Request, error: Exception) -> None:
    """Hand the error to the request's errback, past the downloader and all its middlewares."""
    scraped = crawler.engine.scraper.enqueue_scrape(failure_of(error), request)
    scraped.addBoth(lambda _: wake_engine(crawler))


async def download_once(crawler: Crawler, request: Request) -> Response | Request:
    """Download as the engine does, but return a request that a middleware has put in its place."""
    engine = crawler.engine
    assert engine._slot
    try:
        return await maybe_deferred_to_future(engine._download(request))
    finally:
        engine._slot.remove_request(request)


async def scrape(crawler: Crawler, result: Response | Failure, request: Request) -> None:
    """Run the callback or errback, and return when all of its items have passed the pipelines."""
    await maybe_deferred_to_future(crawler.engine.scraper.enqueue_scrape(result, request))


def keep_engine_open(crawler: Crawler, work: Any) -> None:
    """Make a closing engine wait for this work, as it does for a request in progress."""
    assert crawler.engine._slot
    crawler.engine._slot.add_request(work)


def let_engine_close(crawler: Crawler, work: Any) -> None:
    assert crawler.engine._slot
    crawler.engine._slot.nextcall.schedule()
    crawler.engine._slot.remove_request(work)


def is_closing(crawler: Crawler) -> bool:
    return crawler.engine._slot is None or crawler.engine._slot.closing is not None


def arguments_of(crawler: Crawler) -> dict[str, Any]:
    """Return the spider's arguments, while an add-on is set up. Scrapy keeps them nowhere."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if (
            frame.f_code.co_name in ("crawl", "crawl_async")
            and frame.f_locals.get("self") is crawler
        ):
            return dict(frame.f_locals.get("kwargs", {}))
    return {}


def is_a_tool(spider: Spider) -> bool:
    """Tell whether `fetch`, `view`, `parse` or `check` runs the spider, by replacing `start`."""
    return type(spider).start.__module__.startswith("scrapy.commands.")


def fields_of(headers: Headers) -> dict[bytes, list[bytes]]:
    """Return the dict that Headers is, with names in title case and lists of values."""
    return dict(dict.items(headers))


def set_fields(headers: Headers, fields: Fields) -> None:
    """Add fields that are in Scrapy's form already, without normalising each of them again."""
    dict.update(headers, fields)


def header_values(response: Response, name: bytes) -> list[bytes]:
    """Look up a name that is in title case. Scrapy's own look-up takes ten times as long."""
    return dict.get(response.headers, name, [])


def header(response: Response, name: bytes) -> str | None:
    values = header_values(response, name)
    return values[-1].decode("latin-1") if values else None
