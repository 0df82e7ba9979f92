"""Downloads robots.txt for the scheduler, which needs it for the pace and to tell an outage."""

from scrapy.crawler import Crawler

from crawlerproj.engine.internals import wake_engine
from crawlerproj.worker.robots_fetch import RobotsFetch
from crawlerproj.worker.scrapy_requests import (
    TaskEnded,
    Unreachable,
    internal_error,
    redirect_of,
    request_for,
)


async def download_robots(crawler: Crawler, fetch: RobotsFetch) -> None:
    """Send the request through the downloader middlewares, but never to the spider."""
    try:
        response = await crawler.engine.download_async(request_for(fetch))
        fetch.answered(response.status, redirect_of(response), response.body)
    except TaskEnded as error:
        fetch.failed(error.verdict, unreachable=isinstance(error, Unreachable))
    except Exception as error:
        if not fetch.concluded:
            fetch.crashed(internal_error(fetch.url, error))
    wake_engine(crawler)
