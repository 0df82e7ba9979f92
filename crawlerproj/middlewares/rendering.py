"""Replaces a page's body with what a browser makes of it."""

import re

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.media_types import HTML_TYPES, declared_type, sniffed_type
from crawlerproj.core.extract.missing_views import verdict_on_view
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.model.options import Render
from crawlerproj.core.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.core.model.page import hash_of
from crawlerproj.core.policy.hash_routes import document_of, route_in, route_path
from crawlerproj.core.policy.urls import resolve
from crawlerproj.engine.internals import header
from crawlerproj.engine.logins.signs import routes_to_the_login
from crawlerproj.engine.replies import as_reply
from crawlerproj.engine.response_facts import facts_of
from crawlerproj.middlewares.browser_requests import BrowserRequests
from crawlerproj.middlewares.cookies import keep_cookies
from crawlerproj.middlewares.shared_browser import browser_of
from crawlerproj.middlewares.subrequest_sender import CrawlerBound
from crawlerproj.net.browser import NoBrowser, Rendered, RenderFailed, RenderTimeout
from crawlerproj.worker.fetch import Interrupted
from crawlerproj.worker.page_work import in_thread_if_large
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, page_of
from crawlerproj.worker.task_fetch import TaskFetch

_SHRUNK_TO = 0.8
_SCRIPT = re.compile(rb"<script", re.IGNORECASE)


class RenderMiddleware(CrawlerBound):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._browser = browser_of(crawler)
        self._no_browser: Verdict | None = None

    async def process_response(self, request: Request, response: Response) -> Response:
        fetch = page_of(request)
        if not (fetch and await _wants_a_browser(response, fetch)):
            return response
        if self._no_browser and _can_do_without(fetch):
            return _unrendered(response, fetch, self._no_browser)
        requests = BrowserRequests(self._crawler, fetch)
        rendered = await self._render(response, fetch, requests)
        if isinstance(rendered, Verdict):
            if _can_do_without(fetch) and not fetch.paused_by:
                return _unrendered(response, fetch, rendered)
            raise AlreadyHandled if fetch.retry(rendered) else TaskEnded(rendered)
        values = [f"{name}={value}; Path=/" for name, value in rendered.cookies.items()]
        keep_cookies(fetch, values, rendered.went_to)
        if rendered.went_to and (target := resolve(rendered.went_to)):
            return response.replace(status=302, headers={"Location": target}, body=b"")
        if (auth := fetch.options.auth) and auth.has_session and fetch.session.login_for(fetch.url):
            fetch.notes.scripts_denied |= routes_to_the_login(fetch.url, rendered.location, auth)
            if fetch.notes.scripts_denied:
                return response  # The session has ended, so what the page shows means nothing.
        if requests.outage and _is_incomplete(rendered.html, fetch):
            if fetch.retry(requests.outage):
                raise AlreadyHandled
            if _can_do_without(fetch):
                return _unrendered(response, fetch, requests.outage)
            raise TaskEnded(requests.outage)
        if "#" in fetch.url and (verdict := _verdict_on_route(fetch, rendered, requests)):
            raise TaskEnded(verdict)
        fetch.notes.rendered, fetch.notes.remark = True, requests.remark
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        return response.replace(body=rendered.html, headers=headers)

    async def _render(
        self, response: Response, fetch: TaskFetch, requests: BrowserRequests
    ) -> Rendered | Verdict:
        try:
            return await self._browser.render(
                fetch.url,
                as_reply(response),
                requests.serve,
                timeout_s=fetch.options.timeout,
                cookies=fetch.session.cookies_for_scripts(fetch.url),
                cache_key=fetch.execution.id,
                most_bytes=fetch.options.byte_limit(html=True),
                storage=fetch.session.storage_for(fetch.url),
                owner=fetch.account,
            )
        except Interrupted:
            if status := fetch.paused_by:
                return transient(f"http_{status}", "while the page was rendered")
            fetch.put_back()
            raise AlreadyHandled from None
        except RenderTimeout as error:
            return transient(Reason.TIMEOUT, str(error))
        except NoBrowser as error:
            self._no_browser = transient(Reason.BROWSER, str(error))
            return self._no_browser
        except RenderFailed as error:
            if error.too_large:
                return permanent(Reason.TOO_LARGE, str(error))
            return transient(Reason.BROWSER, str(error))


async def _wants_a_browser(response: Response, fetch: TaskFetch) -> bool:
    body = response.body
    if not fetch.session.may_render(fetch.url) or response.status >= 300 or not body:
        return False
    media_type = sniffed_type(declared_type(header(response, b"Content-Type")), body)
    if media_type not in HTML_TYPES or len(body) > fetch.options.byte_limit(html=True):
        return False
    if fetch.options.render is Render.ALWAYS:
        return True
    stored = fetch.known and fetch.known.content
    is_plain = stored and not (stored.rendered or stored.shell)
    same_size = stored and is_plain and stored.size == len(body)
    if same_size and stored and stored.hash == await in_thread_if_large(len(body), hash_of, body):
        return False
    if not _SCRIPT.search(body):
        return False
    facts = await facts_of(response, fetch, media_type)
    if "#" not in fetch.url and not facts.content.shell:
        return False
    # A firewall's check looks like a shell too, and is to be reported rather than run.
    return not (facts.is_challenge and fetch.options.render is None)


def _can_do_without(fetch: TaskFetch) -> bool:
    """Tell whether the shell may be stored: nobody asked for a browser, and no text is lost."""
    stored = fetch.known and fetch.known.content
    was_rendered = stored and stored.rendered
    return fetch.options.render is None and "#" not in fetch.url and not was_rendered


def _unrendered(response: Response, fetch: TaskFetch, failure: Verdict) -> Response:
    fetch.notes.remark = f"it was not rendered: {failure.detail or failure.reason}"
    return response


def _verdict_on_route(
    fetch: TaskFetch, rendered: Rendered, requests: BrowserRequests
) -> Verdict | None:
    if route_path(rendered.location) != route_path(fetch.url) and "#" in rendered.location:
        return fetch.note_redirect(document_of(fetch.url) + route_in(rendered.location))
    return verdict_on_view(fetch.url, rendered.html, requests.statuses)


def _is_incomplete(html: bytes, fetch: TaskFetch) -> bool:
    """Tell whether a failed request seems to have mattered, since some fail on every page."""
    stored = fetch.known and fetch.known.content
    return bool(stored and len(html) < _SHRUNK_TO * stored.size) or needs_javascript(parse(html))
