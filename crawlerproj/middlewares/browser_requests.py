"""Serves what a page asks for in the browser, under the rules that bind the crawl."""

import asyncio
from dataclasses import replace

from scrapy.crawler import Crawler

from crawlerproj.core.model.outcome import Error, Reason, Verdict, skipped
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.retry_rules import failure_for
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.urls import origin_of, resolve, site_of
from crawlerproj.engine.replies import as_reply
from crawlerproj.engine.response_facts import rules_in
from crawlerproj.middlewares.subrequest_sender import send_subrequest
from crawlerproj.net.browser import BrowserRequest, Reply
from crawlerproj.worker.scrapy_requests import TaskEnded, redirect_of
from crawlerproj.worker.subrequest import SubRequest
from crawlerproj.worker.task_fetch import TaskFetch

_MOST_HOPS = 5


class BrowserRequests:
    """Each request keeps the robots.txt and the pace of the site that it goes to."""

    def __init__(self, crawler: Crawler, fetch: TaskFetch) -> None:
        self._crawler = crawler
        self._fetch = fetch
        self._one_at_a_time = asyncio.Lock()
        self.outage: Verdict | None = None  # This is the first transient failure.
        self.remark: str | None = None
        self.statuses: dict[str, int] = {}

    async def serve(self, browser_request: BrowserRequest) -> Reply | None:
        async with self._one_at_a_time:
            try:
                return await self._follow(browser_request)
            except TaskEnded as error:
                self._note(browser_request.url, error.verdict)
                return None

    async def _follow(self, browser_request: BrowserRequest) -> Reply | None:
        url = resolve(browser_request.url)
        for _ in range(_MOST_HOPS):
            if url is None or self._fetch.scope.refuses_to_scripts(url):
                break
            if not (rules := await self.rules_for(url)).allows(url):
                raise TaskEnded(skipped(Reason.ROBOTS))
            subrequest = self._subrequest(url)
            subrequest.crawl_delay_s = rules.crawl_delay_s
            response = await send_subrequest(
                self._crawler,
                subrequest,
                browser_request.method,
                browser_request.headers,
                browser_request.body,
            )
            if (target := redirect_of(response)) is None:
                self.statuses[url] = response.status
                if response.status == 401 and self._fetch.session.is_own_origin(url):
                    self._fetch.notes.scripts_denied = True
                if response.status >= 400:
                    self._note(url, failure_for(response.status))
                return as_reply(response)
            if response.status not in (307, 308) or origin_of(target) != origin_of(url):
                browser_request = BrowserRequest(
                    "GET",
                    target,
                    [h for h in browser_request.headers if h[0].lower() == "accept"],
                    b"",
                )
            url = target
        return None

    async def rules_for(self, url: str) -> RobotsRules:
        fetch, now = self._fetch, self._fetch.now
        if rules := fetch.robots_rules_of(origin_of(url)):
            return rules
        origin = fetch.origin_for_subrequests(origin_of(url))
        while origin.needs_probe(now()) and not origin.refusal_at(now()):
            if failure := await self._read_robots(origin):
                origin.probe_failed(failure, retries=0, now=now(), jitter=0)
        if refusal := origin.refusal_at(now()):
            raise TaskEnded(refusal)
        assert origin.rules is not None
        return origin.rules

    async def _read_robots(self, origin: Origin) -> Verdict | None:
        subrequest = self._subrequest(origin.probe_url, is_robots=True)
        try:
            response = await send_subrequest(self._crawler, subrequest)
        except TaskEnded as error:
            return error.verdict
        rules = await rules_in(response, subrequest, origin.agents)
        return origin.probe_answered(
            response.status, redirect_of(response), rules, subrequest.now()
        )

    def _subrequest(self, url: str, *, is_robots: bool = False) -> SubRequest:
        # Another site's script must not act with the crawler's login.
        page, is_own = self._fetch.url, self._fetch.session.is_own_origin
        trusted = is_own(page) or (site_of(url) == site_of(page) and not is_own(url))
        return self._fetch.subrequest(url, anonymous=not trusted, is_robots=is_robots)

    def _note(self, url: str, verdict: Verdict) -> None:
        detail = f"its request for {url.partition('?')[0][:200]}"
        self.remark = self.remark or f"{detail} ended as {verdict.reason}"
        if verdict.error is Error.TRANSIENT:
            self.outage = self.outage or replace(verdict, detail=detail)
