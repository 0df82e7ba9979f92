"""Gets an access token with OAuth 2 client credentials (RFC 6749, section 4.4)."""

import json
import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus, urlencode

from scrapy.http import Response

from crawlerproj.core.model.auth import ClientAuth, basic_credentials
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.outcome import Error
from crawlerproj.core.policy.logins import LoginSession, renewal_time
from crawlerproj.core.policy.retry_rules import failure_for
from crawlerproj.engine.logins.channel import LoginChannel
from crawlerproj.worker.scrapy_requests import TaskEnded, redirect_of

_TOKEN = re.compile(r"[!-~]{1,16000}")
_ERRORS = {
    "invalid_client": "the client id or secret",
    "invalid_scope": "the scope",
    "unauthorized_client": "client credentials for this client",
    "unsupported_grant_type": "client credentials of any client",
}


async def log_in_by_token(channel: LoginChannel, session: LoginSession) -> None:
    """Take the token that another of the crawler's sites has got, or else ask for a new one."""
    shared = channel.site.shared_token
    async with shared.lock:
        if shared.value == session.token or channel.now() >= (shared.renew_at or math.inf):
            shared.value = ""
        session.token, is_new = "", not shared.value
        if shared.refusal:
            raise BadInput(shared.refusal)
        if is_new:
            try:
                shared.value, shared.renew_at = await _new_token(channel)
            except BadInput as error:
                shared.refusal = str(error)
                raise
    session.token, session.renew_at, session.proven = shared.value, shared.renew_at, True
    # If an older token is refused, it may have been revoked, so the page is not to blame.
    session.logged_in(channel.now() if is_new else 0)


async def _new_token(channel: LoginChannel) -> tuple[str, float]:
    """Return a token, and the time to renew it, which is 0 if its lifetime is unknown."""
    shared, asked_at = channel.site.shared_token, channel.now()
    way = channel.auth.client_auth or shared.client_auth
    response = await _ask(channel, way or ClientAuth.BASIC)
    # Every server should take Basic, but many read the client only from the body.
    if way is None and response.status in (400, 401, 403):
        in_body = await _ask(channel, ClientAuth.BODY)
        if in_body.status < 400 or _fields_of(in_body).get("error") != "invalid_client":
            response, way = in_body, ClientAuth.BODY
    if failure_for(response.status).error is Error.TRANSIENT:
        raise TaskEnded(failure_for(response.status))
    channel.tell("Reached the token endpoint.")
    fields = _fields_of(response)
    token, kind = fields.get("access_token"), str(fields.get("token_type") or "bearer")
    if response.status >= 300 or not (isinstance(token, str) and _TOKEN.fullmatch(token)):
        raise BadInput(_why_no_token(channel, response))
    if kind.lower() not in ("bearer", "bearertoken"):
        raise BadInput(f"the token is of the type {channel.quoted(kind)}, and not a bearer token")
    shared.client_auth, lifetime_s = way or ClientAuth.BASIC, 0.0
    with suppress(TypeError, ValueError, OverflowError):
        lifetime_s = float(fields.get("expires_in", 0))
    renew_at = renewal_time(asked_at, lifetime_s)
    channel.tell(f"Got an access token{f', good for {lifetime_s:,.0f} s' if renew_at else ''}.")
    return token, renew_at


async def _ask(channel: LoginChannel, way: ClientAuth) -> Response:
    auth = channel.auth
    assert auth.token_url and auth.client_id
    secret = auth.client_secret(channel.site.secrets)
    fields = auth.fields | {"grant_type": "client_credentials"}
    fields |= {"scope": auth.scope} if auth.scope else {}
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    if way is ClientAuth.BASIC:
        pair = (quote_plus(text, errors="surrogateescape") for text in (auth.client_id, secret))
        headers["Authorization"] = basic_credentials(*pair)
    else:
        fields |= {"client_id": auth.client_id, "client_secret": secret}
    body = urlencode(fields, errors="surrogateescape").encode()
    return await channel.send("POST", auth.token_url, headers.items(), body)


def _fields_of(response: Response) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(response.body), dict):
            return fields
    return {}


def _why_no_token(channel: LoginChannel, response: Response) -> str:
    fields = _fields_of(response)
    if target := redirect_of(response):
        where = channel.quoted(target.partition("?")[0])
        return f"the token endpoint redirects to {where}, and the secret is not sent on"
    if not isinstance(error := fields.get("error"), str):
        return f"the token endpoint gave no access token (HTTP {response.status})"
    said = ": ".join(str(part) for part in (error, fields.get("error_description")) if part)
    refused = _ERRORS.get(error, "the request")
    return f"the token endpoint refused {refused}. It said: {channel.quoted(said)}"
