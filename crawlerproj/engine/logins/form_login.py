"""Logs in by a form, and leaves one that needs JavaScript to the browser."""

import re

from scrapy.http import Response

from crawlerproj.core.extract.forms import LoginForm
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Render
from crawlerproj.core.model.outcome import Error
from crawlerproj.core.policy.hash_routes import document_of
from crawlerproj.core.policy.logins import LoginSession, is_login_page
from crawlerproj.core.policy.retry_rules import failure_for
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.engine.logins.browser_login import log_in_by_browser
from crawlerproj.engine.logins.channel import LoginChannel
from crawlerproj.engine.logins.refusals import foreign_form, no_form, refusal
from crawlerproj.engine.logins.signs import form_on, lines_on, shows_the_form
from crawlerproj.worker.scrapy_requests import TaskEnded

_MAY_HAVE_A_FORM = re.compile(rb"<(?:script|input)", re.IGNORECASE)
_TAKES_NO_FORM = (404, 405, 415, 501)  # With these, the password was not even tested.
_NOT_UNDERSTOOD = (400, 403, 422)
_TRY_A_BROWSER = "If its form needs JavaScript, set the login to use a browser"


async def log_in_by_form(channel: LoginChannel, session: LoginSession) -> None:
    """Raise BadInput for a failure that no retry would mend, and TaskEnded for a failed request."""
    auth = channel.auth
    assert auth.login_url is not None
    password = auth.password(channel.site.secrets)
    if auth.needs_browser or session.by_browser:
        return await log_in_by_browser(channel, session, password)
    page = await channel.follow(document_of(auth.login_url))
    if page.status >= 400 and page.status not in (401, 403):
        raise TaskEnded(failure_for(page.status))
    may_use_browser = auth.browser is None and channel.options.render is not Render.NEVER
    if form := form_on(page, auth):
        channel.tell("Reached the login page, and found its form.")
        if await _submit(channel, session, page, form, password, may_use_browser=may_use_browser):
            return session.logged_in(channel.now())
        channel.tell("The site takes the form only from its own scripts, so a browser is used.")
    elif session.number:
        return session.continue_without_login(channel.now())  # The old session is still good.
    # A 403 may be a firewall's check, which is to be reported rather than run.
    elif may_use_browser and page.status != 403 and _MAY_HAVE_A_FORM.search(page.body):
        channel.tell("The login page shows no password field at first, so a browser is used.")
    else:
        raise no_form(page.status)
    return await log_in_by_browser(channel, session, password)


async def _submit(
    channel: LoginChannel,
    session: LoginSession,
    page: Response,
    form: LoginForm,
    password: str,
    *,
    may_use_browser: bool,
) -> bool:
    """Return False if the form has to be sent by the page's scripts."""
    auth = channel.auth
    if not channel.is_login_origin(form.action):
        raise foreign_form(form.action)
    session.form_fields, session.form_words = form.signature, form.page_words
    url, body = form.filled(auth.username or "", password, auth.fields)
    headers = [("Referer", page.url), ("Origin", origin_of(page.url))]
    headers += [("Content-Type", "application/x-www-form-urlencoded")] if body else []
    landing = await channel.follow(url, headers, body)
    stayed = landing.url == url or is_login_page(landing.url, auth.login_url or "")
    failed = stayed and landing.status >= 400
    if failed and failure_for(landing.status).error is Error.TRANSIENT:
        raise TaskEnded(failure_for(landing.status))
    refused = failed or shows_the_form(landing, auth, session, at_any_length=stayed)
    may_need_scripts = refused and may_use_browser and b"<script" in page.body.lower()
    # The site shows no sign of having read the form.
    ignored = may_need_scripts and (
        landing.status in _NOT_UNDERSTOOD if failed else lines_on(page) == lines_on(landing)
    )
    if (may_need_scripts and landing.status in _TAKES_NO_FORM) or (ignored and not form.has_method):
        return False
    channel.tell("Sent the user name and the password.")
    if refused:
        error = refusal(channel, landing.status, lines_on(page), lines_on(landing))
        raise BadInput(f"{error}. {_TRY_A_BROWSER}") if ignored else error
    return True
