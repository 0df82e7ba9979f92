"""Warns once of each key in a request's `meta` that Scrapy would obey and crawlerproj does not."""

import logging

from scrapy import Request

logger = logging.getLogger(__name__)


class UnobeyedMetaMiddleware:
    def __init__(self) -> None:
        self._unreported = {
            "dont_obey_robotstxt": (True, "robots.txt is obeyed"),
            "download_fail_on_dataloss": (False, "a body that is cut short is a failure"),
        }

    def process_request(self, request: Request) -> None:
        for key in self._unreported.keys() & request.meta.keys():
            value, instead = self._unreported[key]
            # Scrapy's own robots middleware sets the first key to fetch robots.txt.
            if bool(request.meta[key]) is value and not request.url.endswith("/robots.txt"):
                del self._unreported[key]
                logger.warning('meta["%s"] does not apply: %s.', key, instead)
