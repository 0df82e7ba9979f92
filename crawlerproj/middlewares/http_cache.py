"""Scrapy's HTTP cache, made safe for the requests that crawlerproj makes itself."""

from scrapy import Request
from scrapy.downloadermiddlewares import httpcache
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlerproj.core.model.outcome import Error, Reason, skipped
from crawlerproj.worker.scrapy_requests import TaskEnded, failure_in, find_fetch


class HttpCacheMiddleware(httpcache.HttpCacheMiddleware):
    """For a user's requests it is Scrapy's own."""

    def process_request(self, request: Request) -> Request | Response | None:  # type: ignore[override]
        fetch = find_fetch(request)
        if fetch is None or fetch.is_users:
            return super().process_request(request)
        # All crawlers share the cache, and one must not get what only another may read.
        if fetch.options.auth or fetch.execution.crawler.api_made:
            request.meta["dont_cache"] = True
        try:
            cached = super().process_request(request)
        except IgnoreRequest:
            if fetch.is_robots:  # The site will not be asked for any page either.
                return Response(request.url, 404, flags=["cached"])
            raise TaskEnded(skipped(Reason.IGNORED, "it is not in the HTTP cache")) from None
        return _untyped(cached) if isinstance(cached, Response) else cached

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        fetch = find_fetch(request)
        if fetch is None or fetch.is_users:
            return super().process_response(request, response)
        if (failure := failure_in(response)) and failure.error is Error.TRANSIENT:
            return response  # Each retry would get the cached failure.
        result = super().process_response(request, response)
        return _untyped(result) if isinstance(result, Response) else result


def _untyped(response: Response) -> Response:
    """Return a plain response, since a text response guesses its encoding when it is copied."""
    return Response(response.url, response.status, response.headers, response.body, response.flags)
