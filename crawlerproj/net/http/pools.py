"""Sends requests, and keeps their connections open for reuse."""

import asyncio
import math
import time
from functools import lru_cache, partial

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.proxy import Proxy
from crawlerproj.core.policy.address_rule import Private
from crawlerproj.core.policy.robots_rules import user_agent
from crawlerproj.core.policy.urls import origin_of
from crawlerproj.net.http import dialing
from crawlerproj.net.http.connection import Connection, Reply
from crawlerproj.net.http.content_encoding import ACCEPTED
from crawlerproj.net.http.failures import BadResponse, ProxyFailure, StaleConnection, proxy_refusal
from crawlerproj.net.http.heads import Fields, Head, request_head

_IDLE_S = 15
_SWEEP_EVERY_S = 1
_MAY_HAVE_NO_BODY = frozenset({"GET", "HEAD", "OPTIONS"})
_endpoint_of = lru_cache(maxsize=4096)(dialing.Endpoint.of)

# An open connection is not checked again, so it is reused only under the same address and TLS
# rules.
_Route = tuple[str, Private, bool, Proxy | None, dialing.Source | None]


class Pools:
    def __init__(
        self,
        settings: Settings,
        tls_limits: dialing.TlsLimits = dialing.NO_TLS_LIMITS,
        *,
        compression: bool = True,
    ) -> None:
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
        proxy: Proxy | None = None,
        source: dialing.Source | None = None,
    ) -> Reply:
        """Send exactly one request, with no retry and without following redirects.

        `url` must be normalized. `proxy` overrides PROXY_URL. The caller releases the reply.
        """
        origin = origin_of(url)
        to = _endpoint_of(origin)
        if proxy is None and self._proxy and self._proxy.serves(to.host):
            proxy = self._proxy
        fields = {b"Host": [origin.partition("//")[2].encode()], **self._defaults, **headers}
        if body or method not in _MAY_HAVE_NO_BODY:
            fields[b"Content-Length"] = [b"%d" % len(body)]
        route, target = (origin, private_allowed, verify_tls, proxy, source), url[len(origin) :]
        relayed = proxy is not None and not to.secure
        if proxy:
            await dialing.check_for_the_proxy(to, private_allowed)
            if relayed:
                fields.update(dialing.credentials_for(proxy))
                target = url
        message = request_head(method, target, fields) + body

        if (connection := self._take(route)) is None:
            tls = partial(dialing.tls_context, verify=verify_tls, limits=self._tls_limits)
            if proxy is None:
                connection = await dialing.connect(to, tls, source, private_allowed)
            elif relayed:
                connection = await dialing.connect_to_proxy(proxy, source)
            else:
                connection = await dialing.tunnel(proxy, to, tls(), source)

        try:
            keep = partial(self._keep, route)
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


def _blamed_on_the_proxy(error: BadResponse) -> Exception:
    if isinstance(error, StaleConnection):
        return StaleConnection("the proxy (PROXY_URL) hung up without an answer")
    return ProxyFailure("passed on no valid answer")


def _is_the_proxys_own(head: Head) -> bool:
    says_so = b"X-Squid-Error" in head.fields or "error=" in head.joined(b"Proxy-Status")
    return head.status == 407 or (head.status >= 400 and says_so)
