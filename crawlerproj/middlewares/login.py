"""Logs in by a form before a site's first page, and again whenever the site asks for it."""

import random

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.model.auth import Auth
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.outcome import Error, Reason, permanent
from crawlerproj.core.policy.logins import FormSession, OwnOrigins, is_login_page
from crawlerproj.core.policy.retry_rules import failure_for, retry_wait_s
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.middlewares.login_signs import (
    asks_for_a_login,
    form_on,
    may_ask_for_a_login,
    shows_the_form,
)
from crawlerproj.middlewares.subrequest_sender import CrawlerBound, send_subrequest
from crawlerproj.worker.fetch import Interrupted
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, page_of, redirect_of
from crawlerproj.worker.task_fetch import TaskFetch

_MOST_HOPS = 10
_REFUSED = "the site refused the username or password"


class LoginMiddleware(CrawlerBound):
    """Until a login has worked, the scheduler gives the site one task at a time."""

    async def process_request(self, request: Request) -> None:
        fetch = page_of(request)
        if fetch is None or (session := _session_of(fetch)) is None:
            return
        if session.live:
            fetch.notes.login_number = session.number
            return
        if not fetch.started_alone:  # The session ended after it got its slot.
            fetch.put_back(place=1)
            raise AlreadyHandled
        try:
            await _Login(self._crawler, fetch, session).perform()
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
        if not (certain or may_ask_for_a_login(response)):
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
            raise TaskEnded(
                permanent(Reason.LOGIN, "the site asks for a login even after logging in")
            )
        causes_a_login = was_live and not session.live
        if causes_a_login:
            fetch.note_login_caused()
        fetch.task.note_failure(Reason.LOGIN, fetch.sent_at or fetch.now())
        # The page that caused a login goes first, so that it tests the new session.
        fetch.put_back(place=0 if causes_a_login else 1)
        raise AlreadyHandled


class _Login:
    def __init__(self, crawler: Crawler, fetch: TaskFetch, session: FormSession) -> None:
        self._crawler = crawler
        self._fetch = fetch
        self._session = session
        self._auth = _auth_of(fetch)

    async def perform(self) -> None:
        """Log in. Raise BadInput for a failure that no retry would mend."""
        auth, session, fetch = self._auth, self._session, self._fetch
        assert auth.login_url is not None
        password = auth.password(fetch.session.secrets)
        if session.in_doubt and not await self._an_earlier_page_asks_for_a_login():
            session.continue_without_login(fetch.now())
            return
        page = await self._follow(auth.login_url)
        if page.status >= 400 and page.status not in (401, 403):
            raise TaskEnded(failure_for(page.status))
        if (form := form_on(page, auth)) is None:
            if not session.number:
                raise BadInput("the page at login_url has no form with a password field")
            session.continue_without_login(fetch.now())  # The old session is still good.
            return
        if not fetch.session.is_own_origin(form.action) and form.action not in OwnOrigins(
            [auth.login_url]
        ):
            raise BadInput(
                f"the login form is sent to {origin_of(form.action)}, and the password goes only "
                "to the origins of login_url and the start URLs"
            )
        session.form_fields, session.form_words = form.signature, form.page_words
        url, body = form.filled(auth.username or "", password, auth.fields)
        headers = [("Referer", page.url), ("Origin", origin_of(page.url))]
        headers += [("Content-Type", "application/x-www-form-urlencoded")] if body else []
        landing = await self._follow(url, headers, body)
        stayed = landing.url == url or is_login_page(landing.url, auth.login_url)
        if (
            stayed
            and landing.status >= 400
            and failure_for(landing.status).error is Error.TRANSIENT
        ):
            raise TaskEnded(failure_for(landing.status))
        if stayed and landing.status >= 400:
            raise BadInput(f"{_REFUSED} (HTTP {landing.status})")
        if shows_the_form(landing, auth, session, at_any_length=stayed):
            raise BadInput(_REFUSED)
        session.logged_in(fetch.now())

    async def _an_earlier_page_asks_for_a_login(self) -> bool:
        session = self._session
        for url in dict.fromkeys(session.test_pages):
            response = await send_subrequest(self._crawler, self._fetch.subrequest(url))
            if asks_for_a_login(response, self._auth, session) or may_ask_for_a_login(response):
                session.proven = True
                return True
        return False

    async def _follow(
        self, url: str, headers: list[tuple[str, str]] | None = None, body: bytes = b""
    ) -> Response:
        for _ in range(_MOST_HOPS):
            subrequest, method = self._fetch.subrequest(url), "POST" if body else "GET"
            response = await send_subrequest(self._crawler, subrequest, method, headers or [], body)
            if (target := redirect_of(response)) is None:
                return response
            if response.status not in (307, 308) or target not in OwnOrigins([url]):
                headers, body = [], b""
            url = target
        raise BadInput("the login ends in a redirect loop")


def _note_failure(fetch: TaskFetch, session: FormSession, error: TaskEnded) -> None:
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


def _session_of(fetch: TaskFetch) -> FormSession | None:
    login = fetch.session.login_for(fetch.url)
    return login if isinstance(login, FormSession) else None


def _auth_of(fetch: TaskFetch) -> Auth:
    assert fetch.options.auth is not None
    return fetch.options.auth
