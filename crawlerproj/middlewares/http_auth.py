"""Sends the credentials of the HTTPAUTH_* settings."""

from scrapy import Request
from scrapy.downloadermiddlewares import httpauth
from scrapy.http import Response

from crawlerproj.worker.scrapy_requests import find_fetch


class HttpAuthMiddleware(httpauth.HttpAuthMiddleware):
    def process_request(self, request: Request) -> Request | Response | None:  # type: ignore[override]
        # Another site's script must not act with the crawler's credentials.
        fetch = find_fetch(request)
        return None if fetch and fetch.anonymous else super().process_request(request)
