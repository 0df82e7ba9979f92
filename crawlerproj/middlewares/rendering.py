"""Replaces a page's body with what a browser makes of it."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.addon import worker_of
from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.media_types import HTML_TYPES, declared_type, sniffed_type
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.model.crawler import Render
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.core.policy.robots_rules import user_agent
from crawlerproj.core.policy.urls import resolve
from crawlerproj.engine.internals import header
from crawlerproj.middlewares.browser_requests import BrowserRequests, as_reply
from crawlerproj.middlewares.cookies import keep_cookies
from crawlerproj.middlewares.subrequest_sender import Interrupted
from crawlerproj.net.browser import Browser, NoBrowser, Rendered, RenderFailed, RenderTimeout
from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, page_of
from crawlerproj.worker.task_fetch import TaskFetch

_SHRUNK_TO = 0.8


class RenderMiddleware:
    def __init__(self, crawler: Crawler, settings: Settings) -> None:
        self._crawler = crawler
        self._browser = Browser(
            settings.browser_path,
            sandbox=settings.browser_sandbox,
            user_agent=user_agent(settings.contact_url),
            most_pages=settings.browser_pages,
        )
        crawler.signals.connect(self._browser.close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, worker_of(crawler).backends.settings)

    async def process_response(self, request: Request, response: Response) -> Response:
        fetch = page_of(request)
        if not (fetch and _wants_a_browser(response, fetch.options.render)):
            return response
        requests = BrowserRequests(self._crawler, fetch)
        rendered = await self._render(response, fetch, requests)
        if isinstance(rendered, Verdict):
            raise AlreadyHandled if fetch.retry(rendered) else TaskEnded(rendered)
        values = [f"{name}={value}; Path=/" for name, value in rendered.cookies.items()]
        keep_cookies(fetch, values, rendered.went_to)
        if rendered.went_to and (target := resolve(rendered.went_to)):
            return response.replace(status=302, headers={"Location": target}, body=b"")
        if requests.outage and _is_incomplete(rendered.html, fetch):
            raise AlreadyHandled if fetch.retry(requests.outage) else TaskEnded(requests.outage)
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
            )
        except Interrupted:
            if status := fetch.paused_by:
                return transient(f"http_{status}", "while the page was rendered")
            fetch.put_back()
            raise AlreadyHandled from None
        except RenderTimeout as error:
            return transient(Reason.TIMEOUT, str(error))
        except (NoBrowser, RenderFailed) as error:
            if isinstance(error, RenderFailed) and error.too_large:
                return permanent(Reason.TOO_LARGE, str(error))
            return transient(Reason.BROWSER, str(error))


def _wants_a_browser(response: Response, render: Render) -> bool:
    if render is Render.NEVER or response.status >= 300 or not response.body:
        return False
    content_type = header(response, b"Content-Type")
    if sniffed_type(declared_type(content_type), response.body) not in HTML_TYPES:
        return False
    return render is Render.ALWAYS or _is_a_shell(as_utf8(response.body, content_type)[0])


def _is_a_shell(utf8: bytes) -> bool:
    return needs_javascript(parse(utf8))


def _is_incomplete(html: bytes, fetch: TaskFetch) -> bool:
    """Tell whether a failed request seems to have mattered, since some fail on every page."""
    stored = fetch.known and fetch.known.content
    return bool(stored and len(html) < _SHRUNK_TO * stored.size) or _is_a_shell(html)
