"""Sends a crawler's credentials to its own origins, and stops when they are refused."""

import contextlib

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.model.outcome import Reason, permanent
from crawlerproj.core.model.secrets import SecretMissing
from crawlerproj.core.policy.logins import HeaderLogin
from crawlerproj.middlewares.subrequest_sender import CrawlerBound, send_subrequest
from crawlerproj.worker.fetch import Interrupted
from crawlerproj.worker.scrapy_requests import (
    AlreadyHandled,
    TaskEnded,
    find_fetch,
    page_of,
    task_of,
)
from crawlerproj.worker.subrequest import SubRequest
from crawlerproj.worker.task_fetch import TaskFetch


class CredentialsMiddleware(CrawlerBound):
    async def process_request(self, request: Request) -> None:
        fetch = find_fetch(request)
        if fetch is None or fetch.options.auth is None:
            return
        if (login := fetch.session.login_for(fetch.url)) is None or fetch.anonymous:
            return
        if isinstance(login, HeaderLogin):
            if login.withheld:
                return
            if login.in_doubt and login.test_pages and (task := task_of(request)):
                if task.started_alone:  # Tests that overlap would misread each other's finding.
                    with contextlib.suppress(Interrupted):
                        login.tested(await self._find_protected_page(task, login))
                task.put_back()
                raise AlreadyHandled
        try:
            request.headers.update(fetch.session.headers_for(fetch.url))
        except SecretMissing as error:
            raise TaskEnded(permanent(Reason.LOGIN, f"{error} for the worker")) from None

    def process_response(self, request: Request, response: Response) -> Response:
        fetch = find_fetch(request)
        if fetch is None or fetch.is_users or isinstance(fetch, SubRequest):
            return response
        if not isinstance(login := fetch.session.login_for(fetch.url), HeaderLogin):
            return response
        # Once a page has been served, a 403 is about the page and not about the credentials.
        if response.status == 401 or (response.status == 403 and not login.test_pages):
            login.refusals += 1
            if page_of(request):
                detail = f"the site refused the credentials (HTTP {response.status})"
                raise TaskEnded(permanent(Reason.LOGIN, detail))
        elif page_of(request) and (response.status < 300 or response.status == 304):
            login.served(fetch.url)
        return response

    async def _find_protected_page(self, fetch: TaskFetch, login: HeaderLogin) -> str | None:
        """Return an earlier page that proves the credentials to work, if there is one.

        The first proof is a page that is refused without them. Later, it must be served with them.
        """
        for url in dict.fromkeys(login.test_pages):
            with contextlib.suppress(TaskEnded):
                subrequest = fetch.subrequest(url, anonymous=not login.proven)
                status = (await send_subrequest(self._crawler, subrequest)).status
                if status != 401 if login.proven else 300 <= status < 429:
                    return url
        return None
