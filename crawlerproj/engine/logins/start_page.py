"""Opens the start page after a trial's login, and judges the answer by the crawl's signs."""

from contextlib import suppress

from scrapy.http import Response

from crawlerproj.core.extract.html import HtmlFacts, read_html
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.extract.walls import wall_in
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Render
from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.policy import wall_rules
from crawlerproj.core.policy.logins import LoginSession, may_lead_to_a_login
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import origin_of, resolve
from crawlerproj.engine.internals import header
from crawlerproj.engine.logins.channel import MOST_HOPS, LoginChannel
from crawlerproj.engine.logins.signs import asks_for_a_login, routes_to_the_login
from crawlerproj.engine.serverless.page_rendering import render_in
from crawlerproj.engine.serverless.polite_client import Answer, PoliteClient
from crawlerproj.worker.scrapy_requests import TaskEnded, failure_in, redirect_of

_ASKS = "the start page still asks for a login"


class StartPage:
    def __init__(self, channel: LoginChannel, client: PoliteClient, url: str) -> None:
        self._channel, self._client, self._start = channel, client, url
        self._was_rendered = False
        self.notes: list[str] = []

    async def open(self) -> None:
        """Raise BadInput or TaskEnded unless a crawl would get the page."""
        channel, url = self._channel, self._start
        for _ in range(MOST_HOPS):
            response = await self._get(url)
            login = channel.site.login_for(url)
            if response.status in (401, 403):
                raise BadInput(f"the start page refused the login (HTTP {response.status})")
            if isinstance(login, LoginSession) and asks_for_a_login(response, channel.auth, login):
                raise BadInput(_ASKS)
            if failure := failure_in(response):
                raise TaskEnded(failure)
            if (target := redirect_of(response)) is None:
                return await self._describe(response)
            if not channel.site.is_own_origin(target):
                raise BadInput(
                    _ASKS
                    if may_lead_to_a_login(target)
                    else f"the start page leads to {origin_of(target)}, which the login is not "
                    "sent to. Start from that address instead"
                )
            if Scope(channel.options, ()).refusal(target, 0):
                raise BadInput("the start page leads to an address that the crawler leaves out")
            url = target
        raise BadInput("the start page's redirects go round in a circle")

    async def _get(self, url: str) -> Response:
        answer = await self._client.send_once("GET", url)
        response, channel = answer.as_response(), self._channel
        if not (answer.status == 200 and self._needs_rendering(answer)):
            return response
        if not channel.site.may_render(url):
            self.notes.append("It looks empty without JavaScript. Let the crawler run JavaScript.")
            return response
        self._client.denied.clear()
        rendered = await render_in(channel.browser, answer, self._client, channel.options)
        self._was_rendered = True
        if rendered.went_to and (target := resolve(rendered.went_to)):
            return response.replace(status=302, headers={"Location": target}, body=b"")
        denied = any(map(channel.site.is_own_origin, self._client.denied))
        has_session = isinstance(channel.site.login_for(url), LoginSession)
        if (denied and has_session) or routes_to_the_login(url, rendered.location, channel.auth):
            raise BadInput(_ASKS)
        if b'href="#/' in rendered.html and not channel.options.may_render:
            self.notes.append('To follow its links with "#/", set the login to use a browser.')
        headers = {"Content-Type": "text/html; charset=utf-8"}
        return response.replace(body=rendered.html, headers=headers)

    def _needs_rendering(self, answer: Answer) -> bool:
        always = self._channel.options.render is Render.ALWAYS
        return always or needs_javascript(_facts(answer.as_response()).tree)

    async def _describe(self, response: Response) -> None:
        url, facts = response.url, _facts(response)
        moved = wall_rules.path_of(url) != wall_rules.path_of(self._start)
        signs = wall_rules.Signs(wall_rules.is_bare(url, facts.links), moved, replaced=False)
        wall = wall_in(facts.tree, facts.utf8, facts.title, len(facts.links), url, thorough=True)
        if wall and wall_rules.is_certain(wall, signs):
            notice = f"the site sent a notice in place of the start page ({wall.kind})"
            raise BadInput(_ASKS if wall.kind is Reason.LOGIN_WALL else notice)
        title = facts.title and f"'s title is {self._channel.quoted(facts.title)}"
        self._channel.tell(f"Signed in. The start page{title or ' opens, and has no title'}.")
        if not self._was_rendered and await self._is_public(url, facts):
            self.notes.append(
                "The start page looks the same without a login, so it cannot prove that the "
                "login works."
            )

    async def _is_public(self, url: str, facts: HtmlFacts) -> bool:
        with suppress(TaskEnded):
            answer = await self._client.send_once("GET", url, anonymous=True)
            return answer.status == 200 and _facts(answer.as_response()).text() == facts.text()
        return False


def _facts(response: Response) -> HtmlFacts:
    return read_html(response.body, response.url, header(response, b"Content-Type"))
