"""Sends and keeps cookies, apart for each execution."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.engine.internals import header_values
from crawlerproj.worker.scrapy_requests import fetch_of


class CookieMiddleware:
    def process_request(self, request: Request) -> None:
        fetch = fetch_of(request)
        if not fetch.anonymous and (cookies := fetch.session.cookies_for(request.url)):
            given = [value.decode() for value in request.headers.getlist("Cookie")]
            request.headers["Cookie"] = "; ".join([*given, *map("=".join, cookies.items())])

    def process_response(self, request: Request, response: Response) -> Response:
        values = header_values(response, b"Set-Cookie")
        if values and not (fetch := fetch_of(request)).anonymous:
            fetch.cookie_set = True
            fetch.session.accept_cookies(request.url, [v.decode(errors="replace") for v in values])
        return response
