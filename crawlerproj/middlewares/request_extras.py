"""Gives an execution's requests the method, form data and `meta` of the message that started it."""

import json
import logging
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import TypeVar

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.outcome import Reason, permanent
from crawlerproj.core.policy.redirect_chains import REDIRECT_STATUSES
from crawlerproj.middlewares.subrequest_sender import CrawlerBound
from crawlerproj.stores.secret_encryption import cipher_for
from crawlerproj.worker.assignment import worker_of
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, find_fetch, page_of
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
_OTHER_KEY = "its message was saved under another SECRET_KEY than this worker has"
_RETRY_AFTER_S = 1


class RequestExtrasMiddleware(CrawlerBound):
    """It comes first, so that users' middlewares see the request as it will be sent."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._decrypted = lru_cache(maxsize=256)(self._decrypt)

    def process_request(self, request: Request) -> Awaitable[Request | None] | None:
        fetch = find_fetch(request)
        if fetch is None or (extras := fetch.execution.crawler.extras) is None:
            return None
        if (values := self._decrypted(extras.encrypted)) is None:
            # The crawl can do without notes, but it must not pass by a proxy or drop a form.
            if extras.changes_what_is_sent:
                raise TaskEnded(permanent(Reason.INTERNAL, _OTHER_KEY))
            return None
        for key, value in json.loads(values["meta"]).items():
            request.meta.setdefault(key, value)
        page = page_of(request)
        if page and request.method == "GET" != extras.method and _is_on_the_start_chain(page):
            return self._with_the_form(request, page, extras.method, values["body"])
        return None

    async def _with_the_form(
        self, request: Request, fetch: TaskFetch, method: str, body: str
    ) -> Request | None:
        if hops := _hops_from_the_start(fetch):
            executions = worker_of(self._crawler).backends.records.executions
            if hops > await _in_mongodb(fetch, executions.hops_with_method):
                return None
        request = request.replace(method=method, body=body)
        if body:
            request.headers["Content-Type"] = "application/x-www-form-urlencoded"
        return request

    def _decrypt(self, encrypted: str) -> dict[str, str] | None:
        from cryptography.fernet import InvalidToken

        cipher = cipher_for(worker_of(self._crawler).backends.settings)
        try:
            return dict(json.loads(cipher.decrypt(encrypted)))
        except InvalidToken:
            logger.warning("This worker lacks the SECRET_KEY to read a message's form and meta.")
            return None


class KeptMethodMiddleware(CrawlerBound):
    """Notes that a 307 or 308 keeps the method, since any worker may get the redirect's task."""

    def process_response(
        self, request: Request, response: Response
    ) -> Response | Awaitable[Response]:
        if response.status not in REDIRECT_STATUSES or request.method == "GET":
            return response
        if not ((fetch := page_of(request)) and fetch.execution.crawler.extras):
            return response
        if response.status in (307, 308):
            return self._note_the_hop(fetch, response)
        # A form often redirects to its own URL. As after a new cookie, that is no loop.
        fetch.cookie_set = True
        return response

    async def _note_the_hop(self, fetch: TaskFetch, response: Response) -> Response:
        executions = worker_of(self._crawler).backends.records.executions
        hops = len(fetch.task.chain) + 1
        await _in_mongodb(fetch, lambda execution: executions.keep_method(execution, hops))
        return response


def _is_on_the_start_chain(fetch: TaskFetch) -> bool:
    return fetch.execution.crawler.first_url in (fetch.url, *fetch.task.chain[:1])


def _hops_from_the_start(fetch: TaskFetch) -> int:
    chain = fetch.task.chain
    return len(chain) if chain and chain[0] == fetch.execution.crawler.first_url else 0


async def _in_mongodb(fetch: TaskFetch, call: Callable[[str], Result]) -> Result:
    """Make the call with the execution's id. In an outage, put the task back."""
    try:
        return await to_thread(call, fetch.execution.id)
    except Unavailable:
        fetch.postpone(fetch.now() + _RETRY_AFTER_S)
        raise AlreadyHandled from None
