"""Tells whether a response is the site's way of asking for a login."""

import re

from scrapy.http import Response

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.forms import LoginForm, login_form, screen_signature
from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.visible_text import text_lines
from crawlerproj.core.model.auth import Auth
from crawlerproj.core.policy.logins import LoginSession, is_login_page, may_lead_to_a_login
from crawlerproj.core.policy.urls import resolve
from crawlerproj.engine.internals import header
from crawlerproj.worker.scrapy_requests import redirect_of

_MORE_WORDS = 30  # A login page may add a notice such as "Your session has expired".
_REFRESH = re.compile(rb"http-equiv\W{1,5}refresh", re.IGNORECASE)
_BARE_SCRIPT = re.compile(
    rb"""<script[^>]*>\s*[\w.]*location(?:\.\w+)?\s*[=(]\s*["']([^"']+)""", re.IGNORECASE
)


def asks_for_a_login(response: Response, auth: Auth, session: LoginSession) -> bool:
    if not auth.is_form:
        return response.status == 401
    if target := _sends_to(response):
        return is_login_page(target, auth.login_url or "")
    return response.status == 401 or shows_the_form(response, auth, session)


def routes_to_the_login(url: str, location: str, auth: Auth) -> bool:
    """Tell whether a page's scripts have put the login's address in place of the page's own."""
    if not (auth.login_url and location.startswith("http")):
        return False
    return is_login_page(location, auth.login_url) and not is_login_page(url, auth.login_url)


def may_ask_for_a_login(response: Response) -> bool:
    """Tell whether the response is worth one fresh login. If it comes again, it is accepted."""
    target = redirect_of(response) if response.status not in (301, 308) else None
    return response.status == 403 or bool(target and may_lead_to_a_login(target))


def _sends_to(response: Response) -> str | None:
    if target := redirect_of(response):
        return target
    if _REFRESH.search(response.body):
        return read_html(
            response.body, response.url, header(response, b"Content-Type")
        ).refreshes_to
    found = _BARE_SCRIPT.search(response.body[:2000])
    return resolve(found[1].decode(errors="replace"), response.url) if found else None


def shows_the_form(
    response: Response, auth: Auth, session: LoginSession, *, at_any_length: bool = False
) -> bool:
    """Tell whether this is the login page. One with much more text only has the form aside."""
    if session.by_browser:
        if b"<input" not in response.body:
            return False
        inputs, words = screen_signature(_as_utf8(response))
        return (
            bool(inputs)
            and inputs == session.form_fields
            and words <= session.form_words + _MORE_WORDS
        )
    form = form_on(response, auth)
    if form is None or form.signature != session.form_fields:
        return False
    return at_any_length or form.page_words <= session.form_words + _MORE_WORDS


def lines_on(response: Response) -> list[str]:
    return text_lines(parse(_as_utf8(response)))


def _as_utf8(response: Response) -> bytes:
    return as_utf8(response.body, header(response, b"Content-Type"))[0]


def form_on(response: Response, auth: Auth) -> LoginForm | None:
    content_type = header(response, b"Content-Type")
    return login_form(
        response.body, response.url, content_type, auth.username_field, auth.password_field
    )
