"""Refuses what robots.txt forbids."""

from scrapy import Request

from crawlerproj.core.model.outcome import Reason, skipped
from crawlerproj.worker.scrapy_requests import TaskEnded, task_of


class RobotsMiddleware:
    """The scheduler reads an origin's robots.txt first, so no request can slip past the rules."""

    def process_request(self, request: Request) -> None:
        fetch = task_of(request)
        if fetch and not (rules := fetch.robots_rules).allows(request.url):
            raise TaskEnded(skipped(Reason.ROBOTS, rules.line_against(request.url)))
