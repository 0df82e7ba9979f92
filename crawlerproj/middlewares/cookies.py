"""Keeps cookies, apart for each execution."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.items import call_of, headers
from crawlerproj.worker.fetch import Call
from crawlerproj.worker.subrequest_fetch import Errand


class CookieMiddleware:
    def process_request(self, request: Request) -> None:
        call = call_of(request)
        if not _is_anonymous(call) and (cookies := call.run.cookies.for_url(request.url)):
            given = [value.decode() for value in request.headers.getlist("Cookie")]
            request.headers["Cookie"] = "; ".join([*given, *map("=".join, cookies.items())])

    def process_response(self, request: Request, response: Response) -> Response:
        values = headers(response, b"Set-Cookie")
        if values and not _is_anonymous(call := call_of(request)):
            call.cookie_set = True
            texts = [value.decode(errors="replace") for value in values]
            call.run.cookies.accept(request.url, texts, call.lane.cookie_log)
        return response


def _is_anonymous(call: Call) -> bool:
    return isinstance(call, Errand) and call.anonymous
