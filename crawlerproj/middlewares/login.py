"""Logs in by a form or OAuth before a site's first page, and again when the session ends."""

import logging
import random

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.model.auth import Auth
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.outcome import Error, Reason, permanent
from crawlerproj.core.policy.logins import LoginSession
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.engine.logins.channel import Headers, LoginChannel
from crawlerproj.engine.logins.form_login import log_in_by_form
from crawlerproj.engine.logins.signs import asks_for_a_login, may_ask_for_a_login
from crawlerproj.engine.logins.token_login import log_in_by_token
from crawlerproj.middlewares.browser_requests import BrowserRequests
from crawlerproj.middlewares.shared_browser import browser_of
from crawlerproj.middlewares.subrequest_sender import CrawlerBound, send_subrequest
from crawlerproj.worker.fetch import Interrupted
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, page_of, task_of
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)
_STILL_ASKS = "the site asks for a login even after logging in"


class LoginMiddleware(CrawlerBound):
    """Until a login has worked, the scheduler gives the site one task at a time."""

    async def process_request(self, request: Request) -> None:
        fetch = task_of(request)
        if fetch is None or (session := _session_of(fetch)) is None:
            return
        if not fetch.is_page and _auth_of(fetch).is_form:
            return
        if session.use(fetch.now()):
            fetch.notes.login_number = session.number
            return
        if not fetch.started_alone:  # The session ended after it got its slot.
            fetch.put_back(place=1)
            raise AlreadyHandled
        try:
            await _Login(self._crawler, fetch).perform(session)
        except Interrupted:
            pass
        except BadInput as error:
            session.give_up(str(error))
        except TaskEnded as error:
            _note_failure(fetch, session, error)
        fetch.put_back()
        raise AlreadyHandled

    def process_response(self, request: Request, response: Response) -> Response:
        fetch = page_of(request)
        if fetch is None or (session := _session_of(fetch)) is None:
            return response
        auth = _auth_of(fetch)
        certain = fetch.notes.scripts_denied or asks_for_a_login(response, auth, session)
        if not (certain or (auth.is_form and may_ask_for_a_login(response))):
            if response.status < 300 or response.status == 304:
                session.served(
                    fetch.url, fetch.notes.login_number, bounced_before=fetch.logins_caused > 0
                )
            return response
        was_live = session.live
        if not session.bounced(
            fetch.notes.login_number, fetch.now(), logins_caused=fetch.logins_caused
        ):
            if not certain:
                return response
            refusal = _STILL_ASKS if auth.is_form else "the site refused a new access token"
            raise TaskEnded(permanent(Reason.LOGIN, refusal))
        causes_a_login = was_live and not session.live
        if causes_a_login:
            fetch.note_login_caused()
        fetch.task.note_failure(Reason.LOGIN, fetch.sent_at or fetch.now())
        # The page that caused a login goes first, so that it tests the new session.
        fetch.put_back(place=0 if causes_a_login else 1)
        raise AlreadyHandled


class _Login(LoginChannel):
    """Sends a login's steps as sub-requests of the task that needs it."""

    def __init__(self, crawler: Crawler, fetch: TaskFetch) -> None:
        browser = browser_of(crawler)
        super().__init__(fetch.options, fetch.session, browser, fetch.execution.id, fetch.account)
        self._crawler, self._fetch = crawler, fetch

    async def perform(self, session: LoginSession) -> None:
        """Log in. Raise BadInput for a failure that no retry would mend."""
        self.auth.request_headers(self.site.secrets)
        if not self.auth.is_form:
            await log_in_by_token(self, session)
        elif session.in_doubt and not await self._an_earlier_page_asks_for_a_login(session):
            session.continue_without_login(self.now())
        else:
            await log_in_by_form(self, session)

    async def _an_earlier_page_asks_for_a_login(self, session: LoginSession) -> bool:
        for url in dict.fromkeys(session.test_pages):
            response = await self.send("GET", url, (), b"")
            if asks_for_a_login(response, self.auth, session) or may_ask_for_a_login(response):
                session.proven = True
                return True
        return False

    async def send(self, method: str, url: str, headers: Headers, body: bytes) -> Response:
        subrequest = self._fetch.subrequest(url)
        return await send_subrequest(self._crawler, subrequest, method, headers, body)

    async def robots_allow(self, url: str) -> bool:
        return (await BrowserRequests(self._crawler, self._fetch).rules_for(url)).allows(url)

    def now(self) -> float:
        return self._fetch.now()

    def tell(self, step: str) -> None:
        logger.debug("Login for %s: %s", origin_of(self._fetch.url), step)


def _note_failure(fetch: TaskFetch, session: LoginSession, error: TaskEnded) -> None:
    """Give the login up, or make the site's tasks wait as in an outage, with their retries."""
    cause = f"the login failed: {error.verdict.detail or error.verdict.reason}"
    session.failures += 1
    if error.verdict.error is not Error.TRANSIENT:
        session.give_up(cause)
    elif session.failures > fetch.execution.retries:
        session.given_up = cause
    else:
        wait_s = retry_wait_s(session.failures, jitter=random.random())
        fetch.pause_origin(cause, wait_s)


def _session_of(fetch: TaskFetch) -> LoginSession | None:
    login = fetch.session.login_for(fetch.url)
    return login if isinstance(login, LoginSession) else None


def _auth_of(fetch: TaskFetch) -> Auth:
    assert fetch.options.auth is not None
    return fetch.options.auth
