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
from crawlerproj.items import Concluded, Ended, visit_of
from crawlerproj.middlewares.login_signs import (
    asks_for_a_login,
    form_on,
    may_ask_for_a_login,
    shows_the_form,
)
from crawlerproj.middlewares.subrequests import ErrandRunner, Interrupted, redirect_of, run_errand
from crawlerproj.worker.subrequest_fetch import Errand
from crawlerproj.worker.task_fetch import Visit

_MOST_HOPS = 10
_REFUSED = "the site refused the username or password"


class LoginMiddleware(ErrandRunner):
    """Until a login has worked, the scheduler gives the site one visit at a time."""

    async def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None or (session := _session_of(visit)) is None:
            return
        if session.live:
            visit.login_number = session.number
            return
        if not visit.started_alone:  # The session ended after it got its slot.
            visit.put_back(place=1)
            raise Concluded
        try:
            await _Login(self._crawler, visit, session).perform()
        except Interrupted:
            pass
        except BadInput as error:
            session.give_up(str(error))
        except Ended as error:
            _note_failure(visit, session, error)
        visit.put_back()
        raise Concluded

    def process_response(self, request: Request, response: Response) -> Response:
        visit = visit_of(request)
        if visit is None or (session := _session_of(visit)) is None:
            return response
        queued, auth = visit.queued, _auth_of(visit)
        certain = visit.denied or asks_for_a_login(response, auth, session)
        if not (certain or may_ask_for_a_login(response)):
            if response.status < 300 or response.status == 304:
                session.served(
                    visit.url, visit.login_number, bounced_before=queued.logins_caused > 0
                )
            return response
        was_live = session.live
        if not session.bounced(visit.login_number, visit.now(), logins_caused=queued.logins_caused):
            if not certain:
                return response
            raise Ended(permanent(Reason.LOGIN, "the site asks for a login even after logging in"))
        causes_a_login = was_live and not session.live
        queued.logins_caused += causes_a_login
        visit.task.note_failure(Reason.LOGIN, visit.sent_at or visit.now())
        visit.put_back(place=0 if causes_a_login else 1)  # The new session is tried on its cause.
        raise Concluded


class _Login:
    def __init__(self, crawler: Crawler, visit: Visit, session: FormSession) -> None:
        self._crawler = crawler
        self._visit = visit
        self._session = session
        self._auth = _auth_of(visit)

    async def perform(self) -> None:
        """Raises BadInput for what no retry would mend."""
        auth, session, visit = self._auth, self._session, self._visit
        assert auth.login_url is not None
        password = auth.password(visit.secrets)
        if session.in_doubt and not await self._a_witness_bounces():
            session.carry_on(visit.now())
            return
        page = await self._follow(auth.login_url)
        if page.status >= 400 and page.status not in (401, 403):
            raise Ended(failure_for(page.status))
        if (form := form_on(page, auth)) is None:
            if not session.number:
                raise BadInput("the page at login_url has no form with a password field")
            session.carry_on(visit.now())  # The old session is still good.
            return
        if form.action not in visit.run.own_origins and form.action not in OwnOrigins(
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
            raise Ended(failure_for(landing.status))
        if stayed and landing.status >= 400:
            raise BadInput(f"{_REFUSED} (HTTP {landing.status})")
        if shows_the_form(landing, auth, session, at_any_length=stayed):
            raise BadInput(_REFUSED)
        session.logged_in(visit.now())

    async def _a_witness_bounces(self) -> bool:
        session = self._session
        for url in dict.fromkeys(session.witnesses):
            response = await run_errand(self._crawler, Errand(self._visit, url))
            if asks_for_a_login(response, self._auth, session) or may_ask_for_a_login(response):
                session.proven = True
                return True
        return False

    async def _follow(
        self, url: str, headers: list[tuple[str, str]] | None = None, body: bytes = b""
    ) -> Response:
        for _ in range(_MOST_HOPS):
            errand, method = Errand(self._visit, url), "POST" if body else "GET"
            response = await run_errand(self._crawler, errand, method, headers or [], body)
            if (target := redirect_of(response)) is None:
                return response
            if response.status not in (307, 308) or target not in OwnOrigins([url]):
                headers, body = [], b""
            url = target
        raise BadInput("the login ends in a redirect loop")


def _note_failure(visit: Visit, session: FormSession, error: Ended) -> None:
    """The site's tasks wait as they do in an outage, and keep their retries."""
    trouble = f"the login failed: {error.verdict.detail or error.verdict.reason}"
    session.failures += 1
    if error.verdict.error is not Error.TRANSIENT:
        session.give_up(trouble)
    elif session.failures > visit.run.execution.retries:
        session.given_up = trouble
    else:
        wait_s = retry_wait_s(session.failures, jitter=random.random())
        visit.origin.trouble, visit.origin.next_probe_at = trouble, visit.now() + wait_s


def _session_of(visit: Visit) -> FormSession | None:
    login = visit.lane.login_for(visit.url) if visit.is_page else None
    return login if isinstance(login, FormSession) else None


def _auth_of(visit: Visit) -> Auth:
    assert visit.run.options.auth is not None
    return visit.run.options.auth
