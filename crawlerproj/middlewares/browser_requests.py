"""Serves what a page asks for in the browser, under the rules that bind the crawl."""

import asyncio
from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.model.outcome import Error, Reason, Verdict, skipped, transient
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.retry_rules import failure_for
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.urls import origin_of, resolve, site_of
from crawlerproj.items import Ended
from crawlerproj.middlewares.subrequests import redirect_of, run_errand
from crawlerproj.net.browser import Ask, Reply
from crawlerproj.worker.subrequest_fetch import Errand
from crawlerproj.worker.task_fetch import Visit

_MOST_HOPS = 5


class PageRequests:
    """All go at the pace of the page's site, also those to another."""

    def __init__(self, crawler: Crawler, visit: Visit) -> None:
        self._crawler = crawler
        self._visit = visit
        self._one_at_a_time = asyncio.Lock()
        self.outage: Verdict | None = None  # A failure that may pass.
        self.remark: str | None = None

    async def fetch(self, ask: Ask) -> Reply | None:
        async with self._one_at_a_time:
            try:
                return await self._follow(ask)
            except Ended as error:
                self._note(ask.url, error.verdict)
                return None

    async def _follow(self, ask: Ask) -> Reply | None:
        url = resolve(ask.url)
        for _ in range(_MOST_HOPS):
            if url is None or self._visit.run.admission.scope.refuses_to_scripts(url):
                break
            if not (await self._rules_for(url)).allows(url):
                raise Ended(skipped(Reason.ROBOTS))
            response = await run_errand(
                self._crawler, self._errand(url), ask.method, ask.headers, ask.body
            )
            if (target := redirect_of(response)) is None:
                self._visit.denied |= response.status == 401 and url in self._visit.run.own_origins
                if response.status >= 400:
                    self._note(url, failure_for(response.status))
                return as_reply(response)
            if response.status not in (307, 308) or origin_of(target) != origin_of(url):
                ask = Ask("GET", target, [h for h in ask.headers if h[0].lower() == "accept"], b"")
            url = target
        return None

    async def _rules_for(self, url: str) -> RobotsRules:
        visit = self._visit
        origin = visit.lane.origins.get(origin_of(url))
        if origin and origin.rules:
            return origin.rules
        origin = visit.run.origin_for_errands(origin_of(url))
        while origin.needs_probe(visit.now()) and not origin.refusal_at(visit.now()):
            await self._probe(origin)
        if refusal := origin.refusal_at(visit.now()):
            raise Ended(refusal)
        assert origin.rules is not None
        return origin.rules

    async def _probe(self, origin: Origin) -> None:
        now, errand = self._visit.now, self._errand(origin.probe_url, is_robots=True)
        try:
            response = await run_errand(self._crawler, errand)
        except Ended as error:
            origin.probe_failed(error.verdict, retries=0, now=now(), jitter=0)
            return
        if target := redirect_of(response):
            origin.probe_redirected(target, now())
        elif response.status >= 500 or response.status == 429:
            origin.probe_failed(
                transient(Reason.ROBOTS_UNAVAILABLE), retries=0, now=now(), jitter=0
            )
        else:
            origin.learn(RobotsRules(response.body), now())

    def _errand(self, url: str, *, is_robots: bool = False) -> Errand:
        """Another site's script must not act with the crawler's login."""
        page, own = self._visit.url, self._visit.run.own_origins
        trusted = page in own or (site_of(url) == site_of(page) and url not in own)
        return Errand(self._visit, url, anonymous=not trusted, is_robots=is_robots)

    def _note(self, url: str, verdict: Verdict) -> None:
        detail = f"its request for {url.partition('?')[0][:200]}"
        self.remark = self.remark or f"{detail} ended as {verdict.reason}"
        if verdict.error is Error.TRANSIENT:
            self.outage = self.outage or replace(verdict, detail=detail)


def as_reply(response: Response) -> Reply:
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in dict.items(response.headers)
        for value in values
    ]
    return Reply(response.status, headers, response.body)
