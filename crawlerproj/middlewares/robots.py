"""Reads robots.txt, and refuses what it forbids."""

import random

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.model.outcome import Reason, Verdict, skipped, transient
from crawlerproj.core.model.task import Kind
from crawlerproj.core.policy.redirect_chains import REDIRECT_STATUSES, location_url
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.sitemap_rules import SITEMAP_RETRIES, sitemaps_after
from crawlerproj.core.policy.urls import resolve
from crawlerproj.items import Concluded, Ended, Unreachable, visit_of
from crawlerproj.worker.task_fetch import Visit


class RobotsMiddleware:
    """The scheduler sends robots.txt as a request of its own, and no task until it is read."""

    def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None or visit.is_probe:
            return
        if visit.foregone:
            raise Ended(visit.foregone)
        rules = visit.origin.rules
        assert rules is not None
        if visit.task.kind is Kind.SITEMAP_SEARCH:
            named = [url for line in rules.sitemaps if (url := resolve(line, request.url))]
            if named:
                visit.finish_sitemap(None, sitemaps_after(visit.task, named))
                raise Concluded
        if not rules.allows(request.url):
            raise Ended(skipped(Reason.ROBOTS, rules.line_against(request.url)))

    def process_response(self, request: Request, response: Response) -> Response:
        visit = visit_of(request)
        if not (visit and visit.is_probe):
            return response
        if response.status in REDIRECT_STATUSES:
            target = location_url(response.headers.get("Location") or b"", request.url)
            visit.origin.probe_redirected(target, visit.now())
        elif response.status >= 500 or response.status == 429:
            _fail(
                visit, transient(Reason.ROBOTS_UNAVAILABLE, f"robots.txt: HTTP {response.status}")
            )
        else:
            visit.origin.learn(RobotsRules(response.body), visit.now())  # A 4xx has no body here.
        visit.conclude()
        raise Concluded

    def process_exception(self, request: Request, exception: Exception) -> None:
        visit = visit_of(request)
        if visit and visit.is_probe and isinstance(exception, Ended):
            verdict = exception.verdict
            # `dns`, `tls` or `login` says more than `robots_unavailable` would.
            unreachable = isinstance(exception, Unreachable) and not visit.origin.probe_hops
            if not unreachable and verdict.reason != Reason.LOGIN:
                verdict = transient(Reason.ROBOTS_UNAVAILABLE, f"robots.txt: {verdict.detail}")
            _fail(visit, verdict)
            visit.conclude()
            raise Concluded


def _fail(visit: Visit, verdict: Verdict) -> None:
    retries = visit.run.execution.retries
    if not (visit.task.is_page or visit.origin.rules):  # Only a sitemap leads here.
        retries = min(retries, SITEMAP_RETRIES)
    visit.origin.probe_failed(verdict, retries=retries, now=visit.now(), jitter=random.random())
