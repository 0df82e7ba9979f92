"""Sends and keeps cookies, apart for each execution."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.policy.preferences import is_a_preference, switches_a_preference
from crawlerproj.core.policy.urls import normalize
from crawlerproj.engine.internals import header_values
from crawlerproj.worker.fetch import Fetch
from crawlerproj.worker.scrapy_requests import fetch_of, find_fetch, redirect_of
from crawlerproj.worker.task_fetch import TaskFetch


class CookieMiddleware:
    def process_request(self, request: Request) -> None:
        fetch = find_fetch(request)
        if not fetch or fetch.anonymous or not (cookies := fetch.session.cookies_for(fetch.url)):
            return
        if _stays_out_of_the_session(fetch) or (fetch.is_users and _has_its_own_jar(request)):
            return
        given = [value.decode() for value in request.headers.getlist("Cookie")]
        named = {pair.partition("=")[0].strip() for value in given for pair in value.split(";")}
        pairs = [f"{name}={value}" for name, value in cookies.items() if name not in named]
        request.headers["Cookie"] = "; ".join([*given, *pairs])

    def process_response(self, request: Request, response: Response) -> Response:
        values = header_values(response, b"Set-Cookie")
        # The cookies of a user's request go into Scrapy's jars, and change no page of the crawl.
        if values and not ((fetch := fetch_of(request)).anonymous or fetch.is_users):
            keep_cookies(fetch, [v.decode(errors="replace") for v in values], redirect_of(response))
        return response


def keep_cookies(fetch: Fetch, values: list[str], redirects_to: str | None) -> None:
    """Keep the cookies, except those by which one link would change what all later pages say."""
    if isinstance(fetch, TaskFetch) and fetch.task.depth and not _is_a_gate(fetch, redirects_to):
        if _stays_out_of_the_session(fetch):
            return
        values = [value for value in values if not is_a_preference(value, fetch.url)]
    if values:
        fetch.cookie_set = True
        fetch.session.accept_cookies(fetch.url, values)


def _has_its_own_jar(request: Request) -> bool:
    return "cookiejar" in request.meta or bool(request.meta.get("dont_merge_cookies"))


def _stays_out_of_the_session(fetch: Fetch) -> bool:
    """Tell whether this is a switch, which a site could note in its session without a cookie."""
    if not isinstance(fetch, TaskFetch) or fetch.options.auth or fetch.is_users:
        return False
    task = fetch.task
    return task.depth > 0 and not task.cookie_set and switches_a_preference(task.url)


def _is_a_gate(fetch: TaskFetch, redirects_to: str | None) -> bool:
    """Tell whether the site sends us back to a page, which then needs the cookie."""
    return bool(redirects_to and normalize(redirects_to) in (*fetch.task.chain, fetch.url))
