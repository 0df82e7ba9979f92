"""Every use of Scrapy's undocumented parts but the downloader's. They tie us to one version."""

from collections.abc import Mapping

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from twisted.python.failure import Failure

Fields = Mapping[bytes, list[bytes]]


def wake_engine(crawler: Crawler) -> None:
    """Make the engine ask the scheduler now. When idle, it asks only every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def fail_without_download(crawler: Crawler, request: Request, error: Exception) -> None:
    """Hand the error to the request's errback, past the downloader and all its middlewares."""
    scraped = crawler.engine.scraper.enqueue_scrape(Failure(error), request)  # type: ignore[no-untyped-call]
    scraped.addBoth(lambda _: wake_engine(crawler))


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
