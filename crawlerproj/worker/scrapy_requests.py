"""Ties a fetch to its Scrapy request, and names the ways in which a request ends early."""

import logging
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlerproj.core.model.outcome import Reason, Verdict, permanent
from crawlerproj.core.policy.hash_routes import document_of
from crawlerproj.core.policy.redirect_chains import REDIRECT_STATUSES, location_url
from crawlerproj.core.policy.retry_rules import failure_for, is_a_fragment
from crawlerproj.core.policy.urls import resolve
from crawlerproj.worker.fetch import Fetch
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)
_FETCH = "crawlerproj_fetch"
# Scrapy's own middlewares run beside ours for a user's spider, and must leave our requests alone.
_OURS = dict.fromkeys(
    ("verbatim_url", "dont_redirect", "dont_retry", "dont_merge_cookies", "handle_httpstatus_all"),
    True,
)
# A user's code copies and serialises `meta`, so the fetches of its requests are kept apart.
_OF_USERS: WeakKeyDictionary[Request, Fetch] = WeakKeyDictionary()


class TaskEnded(IgnoreRequest):
    """The request yields no page, and the spider is to report the verdict."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.reason or verdict.outcome)
        self.verdict = verdict


class Unreachable(TaskEnded):
    """No connection came about, so the verdict holds for the whole origin."""


class AlreadyHandled(IgnoreRequest):
    """A component has concluded the fetch, and the spider has nothing to report."""


def request_for(fetch: Fetch, **arguments: Any) -> Request:
    meta = {_FETCH: fetch, **_OURS}
    return Request(document_of(fetch.url), dont_filter=True, meta=meta, **arguments)


def tie(request: Request, fetch: Fetch | None) -> None:
    """Make `fetch` the request's fetch, in place of any that it had."""
    request.meta.pop(_FETCH, None)
    _OF_USERS.pop(request, None)
    if fetch and fetch.is_users:
        _OF_USERS[request] = fetch
    elif fetch:
        request.meta[_FETCH] = fetch


def find_fetch(request: Request) -> Fetch | None:
    return request.meta.get(_FETCH) or _OF_USERS.get(request)


def fetch_of(request: Request) -> Fetch:
    if (fetch := find_fetch(request)) is None:
        raise IgnoreRequest(f"{request.url} is no task, so robots.txt and the pace do not cover it")
    return fetch


def task_of(request: Request) -> TaskFetch | None:
    """Return None for robots.txt, sub-requests and users' requests. Their senders handle them."""
    fetch = request.meta.get(_FETCH)
    return fetch if type(fetch) is TaskFetch else None


def page_of(request: Request) -> TaskFetch | None:
    """Return the request's task if it is a page or an image, and not a sitemap."""
    fetch = task_of(request)
    return fetch if fetch and fetch.is_page else None


def http_url_of(request: Request) -> str | None:
    """Return the URL in the spelling that tasks have, or None if it is no valid http(s) URL."""
    return resolve(request.url)


def redirect_of(response: Response) -> str | None:
    if response.status not in REDIRECT_STATUSES:
        return None
    return location_url(response.headers.get("Location") or b"", response.url)


def internal_error(url: str, error: BaseException) -> Verdict:
    """Log a fault in a component, and return the verdict that confines it to one request."""
    logger.error("Could not handle %s: %r", url, error)
    logger.debug("The traceback:", exc_info=error)
    return permanent(Reason.INTERNAL, type(error).__name__)


def failure_in(response: Response) -> Verdict | None:
    """Return the verdict on an error status, or on a 206 that lacks a part of the body."""
    if response.status == 206:
        content_range = response.headers.get("Content-Range") or b""
        return failure_for(206) if is_a_fragment(content_range.decode("latin-1")) else None
    return None if 200 <= response.status < 400 else failure_for(response.status)
