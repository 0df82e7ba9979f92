"""Turns a redirect's target into a task of its own, so that scope, robots.txt and pace apply."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.model.outcome import permanent
from crawlerproj.core.policy.hash_routes import route_in
from crawlerproj.core.policy.redirect_chains import location_url
from crawlerproj.worker.scrapy_requests import TaskEnded, task_of


class RedirectMiddleware:
    def process_response(self, request: Request, response: Response) -> Response:
        redirects = 300 <= response.status < 400 and response.status != 304
        if not (redirects and (fetch := task_of(request))):
            return response
        target = location_url(response.headers.get("Location") or b"", request.url)
        if target is None:
            raise TaskEnded(permanent(f"http_{response.status}", "no http or https Location"))
        if response.status in (301, 308):  # The routes of a document move with it.
            target += route_in(fetch.url)
        raise TaskEnded(fetch.note_redirect(target))
