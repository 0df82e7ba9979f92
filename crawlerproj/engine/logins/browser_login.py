"""Logs in by a form that needs JavaScript, or that asks for the name and the password in turn."""

import asyncio
from dataclasses import replace

from crawlerproj.core.extract.forms import screen_signature
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.outcome import Error, Reason, Verdict, transient
from crawlerproj.core.policy.domains import domain_of
from crawlerproj.core.policy.logins import LoginSession, carries, is_login_page
from crawlerproj.core.policy.retry_rules import failure_for
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import origin_of, resolve, site_of
from crawlerproj.engine.logins.channel import MOST_HOPS, LoginChannel
from crawlerproj.engine.logins.refusals import foreign_form, no_form, refusal
from crawlerproj.engine.replies import as_reply
from crawlerproj.net.browser import (
    BrowserRequest,
    LoginPage,
    NoBrowser,
    RenderFailed,
    RenderTimeout,
    Reply,
    Screen,
)
from crawlerproj.worker.scrapy_requests import TaskEnded, redirect_of

_MOST_STORED_CHARACTERS = 500_000


async def log_in_by_browser(channel: LoginChannel, session: LoginSession, password: str) -> None:
    login = _BrowserLogin(channel, session, password)
    try:
        await channel.browser.log_in(
            login.url,
            login.serve,
            channel.site,
            login.perform,
            timeout_s=channel.options.timeout,
            cache_key=channel.cache_key,
            owner=channel.owner,
        )
    except NoBrowser as error:
        raise BadInput(f"this login needs a browser, and the server has none. {error}") from None
    except (RenderFailed, RenderTimeout) as error:
        raise TaskEnded(transient(Reason.BROWSER, channel.site.masked(str(error)))) from None


class _BrowserLogin:
    def __init__(self, channel: LoginChannel, session: LoginSession, password: str) -> None:
        self._channel, self._session, self._password = channel, session, password
        self.url = channel.auth.login_url or ""
        self._scope = Scope(channel.options, ())
        self._one_at_a_time = asyncio.Lock()
        self._is_typed = False
        self._status = 0  # This is of the latest request that carried the password.
        # These two explain a login that comes to nothing.
        self._blocked: BadInput | None = None
        self._failure: Verdict | None = None

    async def perform(self, page: LoginPage) -> None:
        channel, session, auth = self._channel, self._session, self._channel.auth
        page.name_fields(auth.username_field, auth.password_field)
        first = screen = await page.look(lambda seen: seen.asks_name or seen.asks_password)
        signature, words = screen_signature(await page.html())
        if session.number and not screen.asks_password and signature != session.form_fields:
            return session.continue_without_login(channel.now())  # The old session is still good.
        if not (screen.asks_name or screen.asks_password):
            raise self._cause(no_form())
        channel.tell("Opened the login page in a browser, and found its form.")
        unfilled = dict(auth.fields)
        if not screen.asks_password:
            await self._fill(page, screen, unfilled)
            await page.submit()
            channel.tell("Sent the user name.")
            screen = await page.look(lambda seen: seen.asks_password)
            if not screen.asks_password:
                raise self._cause(refusal(channel, 0, first.lines, screen.lines))
        await self._fill(page, screen, unfilled)
        if unfilled:
            raise BadInput(f"the login form has no field named {next(iter(unfilled))}")
        await page.submit()
        last = await page.look(lambda seen: not seen.asks_password or self._status >= 400)
        self._check(first, screen, last)
        await self._keep_storage(page, last)
        # Its pages may be empty shells, which as test pages cannot show that a session has ended.
        session.proven |= session.has_served
        session.by_browser, session.form_fields, session.form_words = True, signature, words
        return session.logged_in(channel.now())

    async def _fill(self, page: LoginPage, screen: Screen, unfilled: dict[str, str]) -> None:
        if not self._channel.is_login_origin(screen.url):
            raise foreign_form(screen.url)
        self._is_typed = screen.asks_password
        for name in await page.fill(self._channel.auth.username or "", self._password, unfilled):
            del unfilled[name]

    def _check(self, first: Screen, asked: Screen, last: Screen) -> None:
        stayed = last.url in (first.url, asked.url) or is_login_page(last.url, self.url)
        asks_again = last.asks_password or (last.asks_name and last.lines[:1] == first.lines[:1])
        if self._status >= 400 and failure_for(self._status).error is Error.TRANSIENT:
            raise TaskEnded(failure_for(self._status))
        if self._blocked and not self._status:
            raise self._blocked
        if self._status:
            sent = "the user name and the password" if first is asked else "the password"
            self._channel.tell(f"Sent {sent}.")
        if last.asks_code:
            raise BadInput("the site asks for a one-time code, which a crawler cannot give")
        if self._status >= 400 or (stayed and asks_again):
            error = refusal(self._channel, self._status, first.lines + asked.lines, last.lines)
            raise error if self._status else self._cause(error)

    async def _keep_storage(self, page: LoginPage, last: Screen) -> None:
        storage = await page.storage() if self._channel.site.is_own_origin(last.url) else {}
        if len(str(storage)) > _MOST_STORED_CHARACTERS:
            raise BadInput(
                f"the login leaves over {_MOST_STORED_CHARACTERS:,} characters in the browser"
            )
        self._session.storage = storage

    def _cause(self, otherwise: BadInput) -> Exception:
        return TaskEnded(self._failure) if self._failure else otherwise

    async def serve(self, request: BrowserRequest) -> Reply | None:
        async with self._one_at_a_time:
            try:
                reply = await self._follow(request)
            except TaskEnded as error:
                if request.is_navigation:
                    raise
                self._note(request, error.verdict)
                return None
        if reply and reply.status >= 400 and reply.status not in (401, 403):
            failure = failure_for(reply.status)
            if request.is_navigation and request.method == "GET":
                raise TaskEnded(failure)
            if failure.error is Error.TRANSIENT:
                self._note(request, failure)
        return reply

    async def _follow(self, request: BrowserRequest) -> Reply | None:
        channel, url = self._channel, resolve(request.url)
        has_password = self._is_typed and carries(self._password, request.url, request.body)
        is_attempt = has_password and (request.is_navigation or request.method == "POST")
        for _ in range(MOST_HOPS):
            if url is None or self._scope.refuses_to_scripts(url):
                return None
            # Scripts often post to a host such as api.example.com, but never need a stranger's.
            if not (channel.is_login_origin(url) or self._is_related(url)):
                if has_password:
                    self._blocked = foreign_form(url)
                    return None
                if not (request.is_navigation or await channel.robots_allow(url)):
                    return None
            response = await channel.send(request.method, url, request.headers, request.body)
            if is_attempt:
                self._status, is_attempt = response.status, response.status in (307, 308)
            if (target := redirect_of(response)) is None:
                return replace(as_reply(response), url=url)
            if response.status not in (307, 308) or origin_of(target) != origin_of(url):
                request = replace(request, method="GET", headers=[], body=b"")
                has_password = False
            url = target
        raise BadInput("the login ends in a redirect loop")

    def _is_related(self, url: str) -> bool:
        is_as_safe = url.startswith("https:") or not self.url.startswith("https:")
        return is_as_safe and domain_of(site_of(url)) == domain_of(site_of(self.url))

    def _note(self, request: BrowserRequest, verdict: Verdict) -> None:
        """Keep the first failure that may matter. Those of other sites' scripts seldom do."""
        url = request.url.partition("?")[0]
        if self._channel.is_login_origin(url) or self._is_related(url):
            detail = f"the request for {url[:200]} ended as {verdict.reason}"
            self._failure = self._failure or replace(verdict, detail=detail)
