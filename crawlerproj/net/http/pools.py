"""Sends requests, and keeps their connections open for reuse."""

import asyncio
import math
import ssl
import time
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.proxy import Proxy
from crawlerproj.core.policy.address_rule import Private
from crawlerproj.core.policy.robots_rules import user_agent
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.net.http import dialing
from crawlerproj.net.http.connection import Connection, Reply
from crawlerproj.net.http.content_encoding import ACCEPTED
from crawlerproj.net.http.failures import (
    BadResponse,
    ConnectFailed,
    ProxyFailure,
    StaleConnection,
    proxy_refusal,
)
from crawlerproj.net.http.handshakes import connect_verified
from crawlerproj.net.http.heads import Fields, Head, request_head
from crawlerproj.net.http.issuer_downloads import download_issuer
from crawlerproj.net.http.tls import NO_TLS_LIMITS, TlsLimits, tls_context

if TYPE_CHECKING:
    from crawlerproj.net.http.bot_auth import BotAuth

_IDLE_S = 15
_SWEEP_EVERY_S = 1
_MAY_HAVE_NO_BODY = frozenset({"GET", "HEAD", "OPTIONS"})
_endpoint_of = lru_cache(maxsize=4096)(dialing.Endpoint.of)


class _Route(NamedTuple):
    """An open connection is not checked again, so it is reused only under the same rules."""

    origin: str
    private_allowed: Private
    verify_tls: bool
    legacy_tls: bool
    proxy: Proxy | None
    source: dialing.Source | None


class Pools:
    def __init__(
        self,
        settings: Settings,
        tls_limits: TlsLimits = NO_TLS_LIMITS,
        *,
        compression: bool = True,
        crawls: bool = True,
    ) -> None:
        """Without `crawls`, requests are not for sites: none is signed, and no option applies."""
        self._crawls = crawls
        self._bot_auth = bot_auth_for(settings) if crawls else None
        self._proxy = settings.proxy
        self._tls_limits = tls_limits
        self._defaults: Fields = {
            b"User-Agent": [user_agent(settings.contact_url).encode()],
            b"Accept": [b"text/html,application/xhtml+xml,*/*;q=0.8"],
            b"Accept-Encoding": [ACCEPTED.encode()] if compression else [],
        }
        self._idle: dict[_Route, list[tuple[Connection, float]]] = {}
        # Each idle TLS connection takes up to 0.3 MB.
        self._most_idle = 4 * settings.concurrent_requests
        self._sweeper: asyncio.TimerHandle | None = None

    async def request(
        self,
        method: str,
        url: str,
        headers: Fields,
        body: bytes,
        *,
        private_allowed: Private,
        verify_tls: bool,
        legacy_tls: bool = False,
        proxy: Proxy | None = None,
        source: dialing.Source | None = None,
    ) -> Reply:
        """Send exactly one request, with no retry and without following redirects.

        `url` must be normalized. `proxy` overrides PROXY_URL. The caller releases the reply.
        """
        route = _Route(origin_of(url), private_allowed, verify_tls, legacy_tls, proxy, source)
        if self._bot_auth:
            headers = {**headers, **self._bot_auth.headers_for(method, url, headers)}
        return await self._send(route, method, url, headers, body)

    async def _send(
        self, route: _Route, method: str, url: str, headers: Fields, body: bytes
    ) -> Reply:
        origin, to = route.origin, _endpoint_of(route.origin)
        fields = {b"Host": [origin.partition("//")[2].encode()], **self._defaults, **headers}
        if body or method not in _MAY_HAVE_NO_BODY:
            fields[b"Content-Length"] = [b"%d" % len(body)]
        proxy, target = self._proxy_for(route), url[len(origin) :]
        relayed = proxy is not None and not to.secure
        if proxy:
            await dialing.check_for_the_proxy(to, route.private_allowed)
            if relayed:
                fields.update(dialing.credentials_for(proxy))
                target = url
        message = request_head(method, target, fields) + body
        connection = self._take(route) or await self._connect(route)
        try:
            closes = b"close" in fields.get(b"Connection", ())
            keep = Connection.close if closes else partial(self._keep, route)
            reply = await connection.send(message, keep, bodiless=method == "HEAD")
        except BadResponse as error:
            raise (_blamed_on_the_proxy(error) if relayed else error) from None
        if relayed and _is_the_proxys_own(reply.head):
            reply.release()
            raise proxy_refusal(reply.status)
        return reply

    def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        self._close_idle_since(math.inf)

    def _proxy_for(self, route: _Route) -> Proxy | None:
        if not route.proxy and self._proxy and self._proxy.serves(_endpoint_of(route.origin).host):
            return self._proxy
        return route.proxy

    async def _connect(self, route: _Route) -> Connection:
        to, dial = _endpoint_of(route.origin), partial(self._dial, route)
        if not to.secure:
            return await dial(None)
        limits = self._tls_limits.with_legacy_defaults() if route.legacy_tls else self._tls_limits
        try:
            if not route.verify_tls:
                return await dial(tls_context(verify=False, limits=limits))
            download = partial(download_issuer, partial(self._get_issuer, route))
            return await connect_verified(to, limits, dial, download)
        except ConnectFailed as failure:
            if failure.is_obsolete_tls and self._crawls and not route.legacy_tls:
                detail = f"{failure}; the option legacy_tls allows obsolete TLS"
                failure.verdict = replace(failure.verdict, detail=detail)
            raise

    async def _dial(self, route: _Route, tls: ssl.SSLContext | None) -> Connection:
        to, proxy = _endpoint_of(route.origin), self._proxy_for(route)
        if proxy is None:
            return await dialing.connect(to, tls, route.source, route.private_allowed)
        if tls is None:
            return await dialing.connect_to_proxy(proxy, route.source)
        return await dialing.tunnel(proxy, to, tls, route.source)

    async def _get_issuer(self, sites: _Route, url: str) -> Reply:
        """Ask for a certificate by the site's own route, but with none of its headers."""
        headers: Fields = {b"Accept": [b"*/*"], b"Accept-Encoding": [], b"Connection": [b"close"]}
        return await self._send(sites._replace(origin=origin_of(url)), "GET", url, headers, b"")

    def _take(self, route: _Route) -> Connection | None:
        idle = self._idle.get(route)
        while idle:
            connection, _ = idle.pop()
            if not connection.closed:
                return connection
        return None

    def _keep(self, route: _Route, connection: Connection) -> None:
        self._idle.setdefault(route, []).append((connection, time.monotonic()))
        if self._sweeper is None:
            self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_EVERY_S, self._sweep)

    def _sweep(self) -> None:
        newest = sorted((since for idle in self._idle.values() for _, since in idle), reverse=True)
        self._close_idle_since(max([time.monotonic() - _IDLE_S, *newest[self._most_idle :][:1]]))
        later = asyncio.get_running_loop().call_later
        self._sweeper = later(_SWEEP_EVERY_S, self._sweep) if self._idle else None

    def _close_idle_since(self, moment: float) -> None:
        for route, idle in list(self._idle.items()):
            while idle and idle[0][1] < moment:
                idle.pop(0)[0].close()
            if not idle:
                del self._idle[route]


def bot_auth_for(settings: Settings) -> "BotAuth | None":
    """Read the keys that sign requests, or raise BadInput. Without keys, nothing is imported."""
    if not (settings.bot_auth_keys and settings.bot_auth_url):
        return None
    from crawlerproj.net.http.bot_auth import BotAuth
    from crawlerproj.net.http.bot_keys import keys_named_by

    keys = keys_named_by(settings.bot_auth_keys)
    return BotAuth(settings.bot_auth_url, keys, settings.bot_auth_format == "string")


def _blamed_on_the_proxy(error: BadResponse) -> Exception:
    if isinstance(error, StaleConnection):
        return StaleConnection("the proxy (PROXY_URL) hung up without an answer")
    return ProxyFailure("passed on no valid answer")


def _is_the_proxys_own(head: Head) -> bool:
    says_so = b"X-Squid-Error" in head.fields or "error=" in head.joined(b"Proxy-Status")
    return head.status == 407 or (head.status >= 400 and says_so)
