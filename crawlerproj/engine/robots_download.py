"""Downloads robots.txt for the scheduler, which needs it for the pace and to tell an outage."""

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.engine.internals import wake_engine
from crawlerproj.engine.response_facts import rules_in
from crawlerproj.worker.assignment import worker_of
from crawlerproj.worker.fetch import Fetch
from crawlerproj.worker.robots_fetch import RobotsFetch
from crawlerproj.worker.scrapy_requests import (
    TaskEnded,
    Unreachable,
    internal_error,
    redirect_of,
    request_for,
)


def robots_request(fetch: Fetch, waiting: Request | None) -> Request:
    """Return the request for robots.txt, which takes the proxy of the request that waits for it."""
    request = request_for(fetch)
    if waiting and "proxy" in waiting.meta:
        request.meta["proxy"] = waiting.meta["proxy"]
        if credentials := waiting.headers.get("Proxy-Authorization"):
            request.headers["Proxy-Authorization"] = credentials
    return request


async def download_robots(
    crawler: Crawler, fetch: RobotsFetch, waiting: Request | None = None
) -> None:
    """Send the request through the downloader middlewares, but never to the spider."""
    try:
        response = await crawler.engine.download_async(robots_request(fetch, waiting))
        read = await rules_in(response, fetch, fetch.origin.agents)
        fetch.answered(response.status, redirect_of(response), read)
        if rules := fetch.origin.rules:
            owner = fetch.execution.crawler.id
            worker_of(crawler).sink.add_robots((owner, fetch.origin.url), rules)
    except TaskEnded as error:
        fetch.failed(error.verdict, unreachable=isinstance(error, Unreachable))
    except Exception as error:
        if not fetch.concluded:
            fetch.crashed(internal_error(fetch.url, error))
    wake_engine(crawler)
