"""Asks for a stored page only if it has changed."""

from scrapy import Request

from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.crawler import Render
from crawlerproj.core.model.outcome import Outcome, Reason
from crawlerproj.core.model.page import Content
from crawlerproj.core.model.task import Kind
from crawlerproj.items import visit_of
from crawlerproj.worker.task_fetch import Visit


class RevisitMiddleware:
    def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if not (
            visit
            and visit.is_page
            and (known := visit.known)
            and known.content
            and known.validators
        ):
            return
        # A 304 need not repeat the header that made us skip a page.
        if known.row.outcome is Outcome.SKIPPED or known.row.reason == Reason.NOINDEX:
            return
        if _has_to_be_read_again(known.content, visit):
            return
        if known.validators.etag:
            request.headers["If-None-Match"] = known.validators.etag
        if known.validators.last_modified:
            request.headers["If-Modified-Since"] = known.validators.last_modified


def _has_to_be_read_again(content: Content, visit: Visit) -> bool:
    """A 304 says nothing of what scripts would fetch, or of what the options now ask for."""
    options = visit.run.options
    if content.content_type not in HTML_TYPES:
        return visit.task.kind is Kind.IMAGE and visit.task.alt != content.title
    if bool(options.auth) != (visit.known is not None and visit.known.action_links is not None):
        return True
    wants_browser = options.render is Render.ALWAYS or (
        options.render is Render.AUTO and content.shell
    )
    return content.rendered or wants_browser or (options.images and content.images is None)
