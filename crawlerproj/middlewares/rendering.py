"""Replaces a page's body with what a browser makes of it."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.media_types import HTML_TYPES, declared_type, sniffed_type
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.model.crawler import Render
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.core.policy.robots_rules import user_agent
from crawlerproj.core.policy.urls import resolve
from crawlerproj.items import Concluded, Ended, header, visit_of
from crawlerproj.middlewares.browser_requests import PageRequests, as_reply
from crawlerproj.middlewares.subrequests import Interrupted
from crawlerproj.net.browser import Browser, NoBrowser, Rendered, RenderFailed, RenderTimeout
from crawlerproj.spiders.base import FrontierSpider
from crawlerproj.worker.task_fetch import Visit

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
        assert isinstance(crawler.spider, FrontierSpider)
        return cls(crawler, crawler.spider.worker.backends.settings)

    async def process_response(self, request: Request, response: Response) -> Response:
        visit = visit_of(request)
        if not (visit and visit.is_page and _wants_a_browser(response, visit.run.options.render)):
            return response
        requests = PageRequests(self._crawler, visit)
        rendered = await self._render(response, visit, requests)
        if isinstance(rendered, Verdict):
            raise Concluded if visit.retry(rendered) else Ended(rendered)
        if rendered.cookies:
            values = [f"{name}={value}; Path=/" for name, value in rendered.cookies.items()]
            visit.run.cookies.accept(visit.url, values, visit.lane.cookie_log)
            visit.cookie_set = True
        if rendered.went_to and (target := resolve(rendered.went_to)):
            return response.replace(status=302, headers={"Location": target}, body=b"")
        if requests.outage and _is_incomplete(rendered.html, visit):
            raise Concluded if visit.retry(requests.outage) else Ended(requests.outage)
        visit.rendered, visit.remark = True, requests.remark
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        return response.replace(body=rendered.html, headers=headers)

    async def _render(
        self, response: Response, visit: Visit, requests: PageRequests
    ) -> Rendered | Verdict:
        run = visit.run
        try:
            return await self._browser.render(
                visit.url,
                as_reply(response),
                requests.fetch,
                timeout_s=run.options.timeout,
                cookies=run.cookies.for_scripts(visit.url),
                cache_key=run.execution.id,
                most_bytes=run.options.byte_limit(html=True),
            )
        except Interrupted:
            if (pace := visit.lane.site.pace).paused_until > visit.now():
                return transient(f"http_{pace.refused_with}", "while the page was rendered")
            visit.put_back()
            raise Concluded from None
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


def _is_incomplete(html: bytes, visit: Visit) -> bool:
    """Whether a request that failed seems to have mattered. Some fail on every page."""
    stored = visit.known and visit.known.content
    return bool(stored and len(html) < _SHRUNK_TO * stored.size) or _is_a_shell(html)
