"""Puts a request that is no task under its site's lease, pace, robots.txt and the address rule."""

import random
from collections.abc import Awaitable, Callable
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotSupported
from scrapy.http import Response

from crawlerproj.core.model.outcome import Reason, Verdict, transient
from crawlerproj.core.policy.address_rule import are_private
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.urls import resolve, site_of
from crawlerproj.engine.response_facts import rules_in
from crawlerproj.engine.robots_download import robots_request
from crawlerproj.engine.scrapy_errors import exception_for, verdict_for
from crawlerproj.engine.task_output import current_output
from crawlerproj.net.http.dns import addresses_of
from crawlerproj.worker.assignment import addon_of
from crawlerproj.worker.fetch import Fetch, Interrupted
from crawlerproj.worker.scrapy_requests import (
    AlreadyHandled,
    Unreachable,
    http_url_of,
    redirect_of,
    tie,
)
from crawlerproj.worker.standalone_fetch import StandaloneFetch

_Result = Response | Request


async def is_private_site(url: str) -> bool:
    return are_private(await addresses_of(site_of(url).strip("[]")))


class StandaloneRequests:
    def __init__(self, crawler: Crawler, download: Callable[[Request], Awaitable[_Result]]) -> None:
        self._crawler = crawler
        self._download = download
        self._addon = addon_of(crawler)
        self._last_start_was_private = False

    async def send(self, request: Request, within: Fetch | None) -> _Result:
        """Download the request. `within` is the fetch, if any, whose middleware waits for it."""
        if (url := http_url_of(request)) is None:
            self._check_may_be_local(request)
            return await self._download(request)
        if self._addon.is_standing:
            raise IgnoreRequest(f"{request.url} is no task, and a standing worker sends only those")
        private, fetch = await self._started_private(request, url), None
        while True:
            try:
                held = await self._addon.sites.hold(site_of(url), within)
            except Interrupted:
                if output := current_output():
                    output.interrupted = True
                raise IgnoreRequest("the crawl is stopping") from None
            earlier, fetch = fetch, StandaloneFetch(*held, url, started_private=private)
            fetch.after(earlier)
            try:
                # A request that robots.txt itself has to wait for cannot wait for robots.txt.
                if not (within and within.is_robots):
                    if refusal := await fetch.refusal(partial(self._read_robots, request)):
                        raise exception_for(refusal)
                    if fetch.robots_rules is None:
                        continue
                tie(request, fetch)
                return await self._download(request)
            except AlreadyHandled:
                continue
            finally:
                tie(request, None)
                fetch.close()

    def _is_a_start(self, request: Request) -> bool:
        """Tell whether the operator chose this request, and no page has had a say in it."""
        if execution := self._addon.worker and self._addon.assignment.execution:
            output = current_output()
            return not (execution.crawler.has_strategy or (output and output.from_the_web))
        return not (self._addon.worker or request.meta.get("depth"))

    async def _started_private(self, request: Request, url: str) -> bool:
        if self._is_a_start(request):
            first = resolve(request.meta.get("redirect_urls", [url])[0]) or url
            self._last_start_was_private = await is_private_site(first)
            return self._last_start_was_private
        output = current_output()
        return bool(output.private) if output else self._last_start_was_private

    def _check_may_be_local(self, request: Request) -> None:
        scheme = request.url.partition(":")[0].lower()
        if scheme in ("http", "https"):
            raise NotSupported("it is not a valid URL")
        if scheme != "data" and not self._is_a_start(request):
            raise NotSupported(f"a web page may lead only to http and https URLs, not to {scheme}")

    async def _read_robots(self, waiting: Request, probe: Fetch, origin: Origin) -> None:
        failure: Verdict | None
        try:
            response = await self._crawler.engine.download_async(robots_request(probe, waiting))
            redirect, rules = redirect_of(response), await rules_in(response, probe, origin.agents)
            failure = origin.probe_answered(response.status, redirect, rules, probe.now())
        except AlreadyHandled:
            return
        except Exception as error:
            failure = verdict_for(error)
            if origin.probe_hops or not isinstance(error, Unreachable):
                failure = transient(Reason.ROBOTS_UNAVAILABLE, f"robots.txt: {failure.detail}")
        if failure:
            retries = probe.execution.retries
            origin.probe_failed(failure, retries=retries, now=probe.now(), jitter=random.random())
