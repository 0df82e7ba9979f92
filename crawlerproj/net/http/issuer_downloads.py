"""Downloads the file in which a certificate authority publishes its certificate."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from crawlerproj.core.model.outcome import Error
from crawlerproj.core.policy.redirect_chains import REDIRECT_STATUSES, location_url
from crawlerproj.core.policy.retry_rules import failure_for
from crawlerproj.core.policy.urls import resolve
from crawlerproj.net.http.connection import Reply
from crawlerproj.net.http.failures import CUT_SHORT, FAILURES, BadResponse, NoIssuer, verdict_on
from crawlerproj.net.http.framing import Ending

Get = Callable[[str], Awaitable[Reply]]

_MOST_BYTES = 64 * 1024
_MOST_REQUESTS = 3
_TIMEOUT_S = 5
_REMEMBERED_S = 3600
_MOST_REMEMBERED = 256
_files: dict[str, tuple[float, bytes]] = {}


async def download_issuer(get: Get, url: str) -> bytes:
    until, content = _files.get(url, (0, b""))
    if time.monotonic() < until:
        return content
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            content = await _follow(get, resolve(url))
    except TimeoutError:
        problem = NoIssuer(f"no complete answer within {_TIMEOUT_S} s", may_pass=True)
    except NoIssuer as error:
        problem = error
    except FAILURES as error:
        verdict = verdict_on(error)
        problem = NoIssuer(str(verdict.detail), may_pass=verdict.error is Error.TRANSIENT)
    else:
        if len(_files) >= _MOST_REMEMBERED:
            _files.clear()
        _files[url] = time.monotonic() + _REMEMBERED_S, content
        return content
    raise NoIssuer(f"{url!a:.100} could not be fetched: {problem}", may_pass=problem.may_pass)


async def _follow(get: Get, url: str | None) -> bytes:
    for _ in range(_MOST_REQUESTS):
        if not (url and url.startswith("http://")):
            raise NoIssuer("it leads to no http URL")
        with await get(url) as reply:
            if reply.status not in REDIRECT_STATUSES:
                return await _body(reply)
            url = location_url(reply.head.fields.get(b"Location", [b""])[-1], url)
    raise NoIssuer("too many redirects")


async def _body(reply: Reply) -> bytes:
    if reply.status != 200:
        may_pass = failure_for(reply.status).error is Error.TRANSIENT
        raise NoIssuer(f"HTTP {reply.status}", may_pass=may_pass)
    body = b""
    while piece := await reply.read():
        if len(body := body + piece) > _MOST_BYTES:
            raise NoIssuer(f"over {_MOST_BYTES:,} bytes")
    if reply.framing.ending is Ending.CUT:
        raise BadResponse(CUT_SHORT)
    return body
