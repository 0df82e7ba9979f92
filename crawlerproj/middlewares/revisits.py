"""Asks for a stored page with a conditional request, so that an unchanged one is not sent again."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.options import Options, Render
from crawlerproj.core.model.outcome import Outcome, Reason
from crawlerproj.core.model.page import Page
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.worker.scrapy_requests import AlreadyHandled, page_of
from crawlerproj.worker.task_fetch import TaskFetch

# These statuses are about the page, the login or the pace, or are retried anyway.
_NOT_ABOUT_VALIDATORS = frozenset({401, 404, 408, 410, 425, 429})
_UNRELATED_FAILURES = ("http_429", "http_503", Reason.LOGIN)
_REJECTIONS_BEFORE_GIVING_UP = 3


class RevisitMiddleware:
    def process_request(self, request: Request) -> None:
        fetch = page_of(request)
        if not (fetch and (known := fetch.known) and known.validators) or request.method != "GET":
            return
        if _needs_the_body(known, fetch.task, fetch.options) or _doubts_validators(fetch):
            return
        if known.validators.etag:
            request.headers["If-None-Match"] = known.validators.etag
        if known.validators.last_modified:
            request.headers["If-Modified-Since"] = known.validators.last_modified

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status == 304 or not ((fetch := page_of(request)) and fetch.known):
            return response
        if response.status < 300:
            fetch.session.rejected_validators += _was_rejected(fetch)
        elif _may_reject_validators(response.status, fetch) and (
            "If-None-Match" in request.headers or "If-Modified-Since" in request.headers
        ):
            fetch.task.note_failure(f"http_{response.status}", fetch.sent_at or fetch.now())
            fetch.put_back()
            raise AlreadyHandled
        return response


def _may_reject_validators(status: int, fetch: TaskFetch) -> bool:
    if status == 403:  # Firewalls answer this to an ETag, but with a login it is about the login.
        return not fetch.options.auth
    return status == 501 or (400 <= status < 500 and status not in _NOT_ABOUT_VALIDATORS)


def _was_rejected(fetch: TaskFetch) -> bool:
    statuses = (reason.removeprefix("http_") for _, reason in fetch.task.earlier_attempts())
    return any(s.isdigit() and _may_reject_validators(int(s), fetch) for s in statuses)


def _doubts_validators(fetch: TaskFetch) -> bool:
    """Tell whether validators may have made an earlier attempt fail, or do so on this site."""
    if fetch.session.rejected_validators >= _REJECTIONS_BEFORE_GIVING_UP:
        return True
    return any(reason not in _UNRELATED_FAILURES for _, reason in fetch.task.earlier_attempts())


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
    may_render = options.render is not Render.NEVER  # A login may turn out to need the browser.
    wants_browser = options.render is Render.ALWAYS or (may_render and content.shell)
    return content.rendered or wants_browser or (options.images and content.images is None)
