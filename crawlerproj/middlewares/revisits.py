"""Asks for a stored page with a conditional request, so that an unchanged one is not sent again."""

from scrapy import Request

from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.crawler import Options, Render
from crawlerproj.core.model.outcome import Outcome, Reason
from crawlerproj.core.model.page import Page
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.worker.scrapy_requests import page_of


class RevisitMiddleware:
    def process_request(self, request: Request) -> None:
        fetch = page_of(request)
        if not (fetch and (known := fetch.known) and known.validators):
            return
        if _needs_the_body(known, fetch.task, fetch.options):
            return
        if known.validators.etag:
            request.headers["If-None-Match"] = known.validators.etag
        if known.validators.last_modified:
            request.headers["If-Modified-Since"] = known.validators.last_modified


def _needs_the_body(known: Page, task: Task, options: Options) -> bool:
    """Tell whether a 304 would leave out something that this execution has to know."""
    content = known.content
    # A 304 need not repeat the header that made us skip the page.
    if not content or known.row.outcome is Outcome.SKIPPED or known.row.reason == Reason.NOINDEX:
        return True
    if content.content_type not in HTML_TYPES:
        return task.kind is Kind.IMAGE and task.alt != content.title
    if bool(options.auth) != (known.action_links is not None):
        return True
    wants_browser = options.render is Render.ALWAYS or (
        options.render is Render.AUTO and content.shell
    )
    return content.rendered or wants_browser or (options.images and content.images is None)
