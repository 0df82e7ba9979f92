"""Records a redirect. Its target is a task of its own, so scope, robots.txt and pace apply."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.model.outcome import permanent
from crawlerproj.core.policy.redirect_chains import location_url
from crawlerproj.items import Ended, visit_of


class RedirectMiddleware:
    def process_response(self, request: Request, response: Response) -> Response:
        if response.status < 300 or response.status == 304 or not (visit := visit_of(request)):
            return response
        target = location_url(response.headers.get("Location") or b"", request.url)
        if target is None:
            raise Ended(permanent(f"http_{response.status}", "no http or https Location"))
        raise Ended(visit.redirected(target))
