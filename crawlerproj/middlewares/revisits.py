"""Asks for a stored page only if it has changed."""

from scrapy import Request

from crawlerproj.extract.media_types import HTML_TYPES
from crawlerproj.items import visit_of
from crawlerproj.model.crawler import Render
from crawlerproj.model.outcome import Outcome, Reason


class RevisitMiddleware:
    def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if not (
            visit and visit.is_page and (known := visit.known) and known.content and known.answer
        ):
            return
        # A 304 need not repeat the header that made us skip a page.
        if known.row.outcome is Outcome.SKIPPED or known.row.reason == Reason.NOINDEX:
            return
        # Nor does it say anything of what a page's scripts would fetch.
        render, content = visit.run.options.render, known.content
        wants_browser = render is Render.ALWAYS or (render is Render.AUTO and content.shell)
        if content.rendered or (wants_browser and content.content_type in HTML_TYPES):
            return
        if known.answer.etag:
            request.headers["If-None-Match"] = known.answer.etag
        if known.answer.last_modified:
            request.headers["If-Modified-Since"] = known.answer.last_modified
