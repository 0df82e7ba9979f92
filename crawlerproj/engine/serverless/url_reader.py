"""Fetches one page or document, and gives its main content as Markdown."""

import secrets
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from urllib.parse import urljoin

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html import HtmlFacts, read_html
from crawlerproj.core.extract.media_types import HTML_TYPES, declared_type, sniffed_type
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.extract.signatures import signature_of
from crawlerproj.core.extract.walls import wall_in
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options, Render
from crawlerproj.core.model.outcome import Reason, permanent
from crawlerproj.core.model.page import Content
from crawlerproj.core.policy import wall_rules
from crawlerproj.core.policy.content_signals import Use
from crawlerproj.core.policy.hash_routes import document_of, route_in
from crawlerproj.core.policy.redirect_chains import MOST_HOPS
from crawlerproj.core.policy.urls import resolve, start_url
from crawlerproj.engine.serverless.page_rendering import render
from crawlerproj.engine.serverless.polite_client import Answer, PoliteClient
from crawlerproj.engine.standalone_requests import is_private_site
from crawlerproj.net.browser import NoBrowser, RenderFailed, RenderTimeout
from crawlerproj.processing.page_markdown import page_as_markdown
from crawlerproj.worker.scrapy_requests import TaskEnded

_LARGEST_NOTICE = 200_000
_CAUSES: dict[str | None, str] = {
    Reason.BOT_CHALLENGE: "the site sent a check for bots in place of the page",
    Reason.CONSENT_WALL: "the site sent a consent form in place of the page",
    Reason.CONTENT_TYPE: "it is neither a page nor a document",
    Reason.EMPTY: "it has no text",
    Reason.LOGIN_WALL: "the site sent a login form in place of the page",
    Reason.MAINTENANCE: "the site sent a maintenance notice in place of the page",
    Reason.OUTAGE: "the site sent an error message in place of the page",
    Reason.REDIRECT_LOOP: f"its redirects go round in a circle, or on for over {MOST_HOPS} hops",
    Reason.ROBOTS: "robots.txt forbids it",
    Reason.SOFT_404: "the site says that there is no such page",
}


@dataclass(frozen=True, slots=True)
class ReadPage:
    url: str  # This is where the redirects ended.
    title: str | None
    content_type: str
    markdown: str
    notes: list[str]

    def as_json(self) -> dict[str, object]:
        return asdict(self)


async def read_url(typed_url: str, options: Options, settings: Settings) -> ReadPage:
    """Raise CrawlerprojError, with the cause, if the URL gives no usable page."""
    url = document_of(start_url(typed_url)) + route_in(typed_url)
    private = await is_private_site(url)
    client = PoliteClient(settings, options, lambda _: private)
    visit = _Visit(url, client, options, settings)
    try:
        with closing(client):
            return await visit.read()
    except TaskEnded as error:
        reason, detail = error.verdict.reason or "", error.verdict.detail
        status = reason.removeprefix("http_")
        cause = f"the site answered HTTP {status}" if status != reason else _CAUSES.get(reason)
        led_to = f", which leads to {visit.url}" if visit.url != url else ""
        said = "; ".join(filter(None, (cause, detail)))
        raise CrawlerprojError(f"cannot read {url}{led_to} ({reason}): {said}") from None


class _Visit:
    def __init__(self, url: str, client: PoliteClient, options: Options, settings: Settings):
        self.url = self._asked_for = url
        self._client, self._options, self._settings = client, options, settings
        self._notes: list[str] = []

    async def read(self) -> ReadPage:
        visited: list[str] = []
        # A site may send us back to a URL once, after it has set a cookie.
        while len(visited) <= MOST_HOPS and visited.count(self.url) < 2:
            visited.append(self.url)
            if isinstance(result := await self._page_or_next_url(), ReadPage):
                return result
            self.url = result
        raise TaskEnded(permanent(Reason.REDIRECT_LOOP))

    async def _page_or_next_url(self) -> ReadPage | str:
        rules = await self._client.rules_for(self.url)
        if not rules.signals.allows(self.url, Use.AI_INPUT):
            raise TaskEnded(permanent("content_signal", Use.AI_INPUT.refusal))
        answer = await self._client.get_page(self.url)
        if answer.redirect:
            return answer.redirect
        body, content_type = answer.body, answer.head.last(b"Content-Type")
        if not body.strip():
            raise TaskEnded(permanent(Reason.EMPTY))
        if (media_type := sniffed_type(declared_type(content_type), body)) is None:
            raise TaskEnded(permanent(Reason.CONTENT_TYPE))
        if media_type in HTML_TYPES:
            return await self._read_html(answer, Content(media_type, len(body)))
        is_declared = "charset" in (content_type or "").lower()
        charset = as_utf8(body[:4], content_type)[1] if is_declared else None
        return self._as_markdown(Content(media_type, len(body), charset=charset), body)

    async def _read_html(self, answer: Answer, content: Content) -> ReadPage | str:
        body, head = answer.body, answer.head
        if len(body) > (limit := self._options.byte_limit(html=True)):
            raise TaskEnded(permanent(Reason.TOO_LARGE, f"over {limit:,} bytes"))
        facts = read_html(body, self.url, head.last(b"Content-Type"), refresh=head.last(b"Refresh"))
        if not facts.refreshes_to and self._wants_a_browser(facts):
            try:
                rendered = await render(answer, self._client, self._options, self._settings)
            except (NoBrowser, RenderFailed, RenderTimeout) as error:
                detail = f"it needs JavaScript (`render` set to never reads it as it is). {error}"
                raise TaskEnded(permanent(Reason.BROWSER, detail)) from None
            if rendered.went_to and (target := resolve(rendered.went_to)):
                return target
            body = rendered.html
            facts = read_html(body, self.url, "text/html; charset=utf-8")
        if facts.refreshes_to:
            return facts.refreshes_to
        await self._check_is_no_notice(facts)
        if needs_javascript(facts.tree):
            self._notes.append("it looks like an empty shell, so text may be missing")
        content = replace(
            content, title=facts.title, charset=facts.charset, safe_to_parse=facts.safe_to_parse
        )
        return self._as_markdown(content, body)

    def _wants_a_browser(self, facts: HtmlFacts) -> bool:
        if self._options.render in (Render.ALWAYS, Render.NEVER):
            return self._options.render is Render.ALWAYS
        if "#" not in self.url and not needs_javascript(facts.tree):
            return False
        # A firewall's check looks like a shell too, and is to be reported rather than run.
        wall = wall_in(facts.tree, facts.utf8, None, 0, self.url)
        return not (wall and wall.kind is Reason.BOT_CHALLENGE)

    async def _check_is_no_notice(self, facts: HtmlFacts) -> None:
        bare = wall_rules.is_bare(self.url, facts.links)
        redirected = wall_rules.path_of(self._asked_for) != wall_rules.path_of(self.url)
        thorough = (bare or redirected) and len(facts.utf8) <= _LARGEST_NOTICE
        links, signs = len(facts.links), wall_rules.Signs(bare, redirected, replaced=False)
        wall = wall_in(
            facts.tree, facts.utf8, facts.title, links, self._asked_for, thorough=thorough
        )
        if wall is None:
            return
        is_missing = wall.kind is Reason.SOFT_404
        if wall_rules.is_certain(wall, signs) or (is_missing and await self._any_url_gives(facts)):
            raise TaskEnded(permanent(wall.kind, wall.evidence))
        if wall_rules.is_suspect(wall, signs):
            self._notes.append(f"it may be a notice ({wall.kind}): {wall.evidence}")

    async def _any_url_gives(self, facts: HtmlFacts) -> bool:
        """Tell whether a URL that cannot exist gives the same page."""
        made_up = urljoin(self.url, secrets.token_hex(8))
        with suppress(TaskEnded):
            answer = await self._client.send_once("GET", made_up)
            if answer.status == 200:
                utf8, _ = as_utf8(answer.body, answer.head.last(b"Content-Type"))
                return signature_of(utf8, made_up) == signature_of(facts.utf8, self.url)
        return False

    def _as_markdown(self, content: Content, body: bytes) -> ReadPage:
        page = page_as_markdown(self.url, content, body, self._options, self._settings)
        notes = [*self._notes, *(f"{reason}: {detail}" for reason, detail in page.problems)]
        if not page.has_text:
            raise TaskEnded(permanent(Reason.EMPTY, "; ".join(notes)))
        return ReadPage(self.url, page.title, content.content_type, page.markdown, notes)
