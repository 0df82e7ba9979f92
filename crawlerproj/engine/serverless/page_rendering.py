"""Renders one page in a browser whose requests go through the polite client."""

import asyncio

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.robots_rules import user_agent
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import origin_of, resolve
from crawlerproj.engine.replies import as_reply
from crawlerproj.engine.serverless.polite_client import Answer, PoliteClient
from crawlerproj.net.browser import Browser, BrowserRequest, Rendered, Reply
from crawlerproj.worker.scrapy_requests import TaskEnded

_MOST_HOPS = 5


def browser_for(settings: Settings) -> Browser:
    agent = user_agent(settings.contact_url)
    return Browser(settings.browser_path, sandbox=settings.browser_sandbox, user_agent=agent)


async def render(
    page: Answer, client: PoliteClient, options: Options, settings: Settings
) -> Rendered:
    browser = browser_for(settings)
    try:
        return await render_in(browser, page, client, options)
    finally:
        await browser.close()


async def render_in(
    browser: Browser, page: Answer, client: PoliteClient, options: Options
) -> Rendered:
    scope, one_at_a_time = Scope(options, [page.url]), asyncio.Lock()

    async def serve(request: BrowserRequest) -> Reply | None:
        async with one_at_a_time:
            try:
                return await _follow(request, client, scope)
            except TaskEnded:
                return None

    rendered = await browser.render(
        page.url,
        as_reply(page.as_response()),
        serve,
        timeout_s=options.timeout,
        cookies=client.session.cookies_for_scripts(page.url),
        cache_key="",
        most_bytes=options.byte_limit(html=True),
        storage=client.session.storage_for(page.url),
    )
    cookies = [f"{name}={value}; Path=/" for name, value in rendered.cookies.items()]
    client.session.accept_cookies(page.url, cookies)
    return rendered


async def _follow(request: BrowserRequest, client: PoliteClient, scope: Scope) -> Reply | None:
    url = resolve(request.url)
    for _ in range(_MOST_HOPS):
        if url is None or scope.refuses_to_scripts(url):
            break
        answer = await client.send_once(request.method, url, request.headers, request.body)
        if (target := answer.redirect) is None:
            return as_reply(answer.as_response())
        if answer.status not in (307, 308) or origin_of(target) != origin_of(url):
            request = BrowserRequest("GET", target, [], b"")
        url = target
    return None
