"""Refuses what robots.txt forbids."""

import logging

from scrapy import Request

from crawlerproj.core.model.outcome import Reason, skipped
from crawlerproj.engine.scrapy_errors import exception_for
from crawlerproj.middlewares.subrequest_sender import CrawlerBound
from crawlerproj.worker.scrapy_requests import TaskEnded, find_fetch, http_url_of

logger = logging.getLogger(__name__)


class RobotsMiddleware(CrawlerBound):
    """The scheduler reads an origin's robots.txt first, so no request can slip past the rules."""

    def process_request(self, request: Request) -> None:
        fetch = find_fetch(request)
        if not (fetch and (rules := fetch.robots_rules)):
            return
        url = (fetch.url != request.url and http_url_of(request)) or fetch.url
        if not rules.allows(url):
            line = rules.line_against(url)
            stats = self._crawler.stats
            stats.inc_value("robotstxt/forbidden")
            if fetch.is_users:
                # Scrapy obeys robots.txt only if told to, so its users may not expect this.
                level = (
                    logging.WARNING
                    if stats.get_value("robotstxt/forbidden") == 1
                    else logging.DEBUG
                )
                logger.log(level, "Forbidden by %s: %s", line, request)
                raise exception_for(skipped(Reason.ROBOTS, line))
            raise TaskEnded(skipped(Reason.ROBOTS, line))
