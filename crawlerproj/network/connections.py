"""Connection pools that keep the address rule."""

import errno
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from ipaddress import ip_address
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp.connector import Connection
from yarl import URL

from crawlerproj.extract.encodings import ACCEPTED
from crawlerproj.model.proxy import Proxy
from crawlerproj.model.settings import Settings
from crawlerproj.network.connector import Connector, ProxyFailure, refusal, verifying_context
from crawlerproj.network.framing import LenientProtocol
from crawlerproj.network.names import addresses_of
from crawlerproj.policy.addresses import Private, may_connect
from crawlerproj.policy.robots import user_agent


class ForbiddenAddress(OSError):
    def __init__(self, address: str) -> None:
        super().__init__(errno.EACCES, f"{address} is not a public address")


class StaleConnection(aiohttp.ClientConnectionError):
    """A kept-alive connection ended unanswered. The server may have closed it just before."""


class Pools:
    def __init__(self, settings: Settings) -> None:
        self._user_agent = user_agent(settings.contact_url)
        self._proxy = settings.proxy
        self._pools: dict[Private, aiohttp.ClientSession] = {}

    def request(
        self,
        method: str,
        url: str,
        headers: Sequence[tuple[str, str]],
        body: bytes,
        *,
        private_allowed: Private,
        verify_tls: bool,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Exactly one request: it is never repeated, and no redirect is followed."""
        target = URL(url, encoded=True)
        options: dict[str, Any] = {
            "headers": headers,
            "data": body or None,
            "allow_redirects": False,
            "ssl": verifying_context() if verify_tls and url.startswith("https:") else False,
        }
        if self._proxy and self._proxy.serves(target.raw_host or ""):
            return self._through(self._proxy, method, target, options, private_allowed)
        return self._pool(private_allowed).request(method, target, **options)

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()

    def _pool(self, private_allowed: Private) -> aiohttp.ClientSession:
        if private_allowed not in self._pools:
            self._pools[private_allowed] = _open_pool(
                private_allowed=private_allowed, user_agent=self._user_agent
            )
        return self._pools[private_allowed]

    @asynccontextmanager
    async def _through(
        self,
        proxy: Proxy,
        method: str,
        target: URL,
        options: dict[str, Any],
        private_allowed: Private,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        for address in await addresses_of(target.raw_host or ""):
            if not may_connect(address, private_allowed=private_allowed):  # The proxy picks any.
                raise ForbiddenAddress(str(address))
        tunnelled = target.scheme == "https"
        if proxy.authorization:
            credentials = [("Proxy-Authorization", proxy.authorization)]
            if tunnelled:
                options["proxy_headers"] = credentials
            else:
                options["headers"] = [*options["headers"], *credentials]
        pool = self._pool(private_allowed=True)  # It connects to the proxy alone.
        try:
            reply = await pool.request(method, target, proxy=proxy.url, **options)
        except aiohttp.ClientError as error:
            if tunnelled or isinstance(error, ProxyFailure):
                raise
            if isinstance(error, StaleConnection):
                raise StaleConnection("the proxy (PROXY_URL) hung up without an answer") from None
            raise ProxyFailure("passed on no valid answer") from None
        async with reply:
            if not tunnelled and _is_the_proxys_own(reply):
                raise refusal(reply.status)
            yield reply


def _is_the_proxys_own(reply: aiohttp.ClientResponse) -> bool:
    says_so = "X-Squid-Error" in reply.headers or "error=" in reply.headers.get("Proxy-Status", "")
    return reply.status == 407 or (reply.status >= 400 and says_so)


def _open_pool(*, private_allowed: Private, user_agent: str) -> aiohttp.ClientSession:
    """A pool is never shared between rules: an open connection is not checked again."""

    def open_socket(target: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, (address, *_) = target
        if not may_connect(ip_address(address), private_allowed=private_allowed):
            raise ForbiddenAddress(address)
        return socket.socket(family, kind, protocol)

    connector = Connector(
        limit=0,
        resolver=_Resolver(private_allowed),
        socket_factory=open_socket,
        use_dns_cache=False,
    )
    return aiohttp.ClientSession(
        connector=connector,
        headers={
            "User-Agent": user_agent,
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": ACCEPTED,
        },
        auto_decompress=False,  # It would take a compressed body that is cut short for whole.
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        response_class=_Response,
    )


class _Resolver(aiohttp.ThreadedResolver):
    """Leaves out forbidden addresses, so that a refusal is not mistaken for a failed connection."""

    def __init__(self, private_allowed: Private) -> None:
        super().__init__()
        self._private_allowed = private_allowed

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if not (found := await addresses_of(host)):
            raise socket.gaierror(socket.EAI_NONAME, "the host name was not found")
        if not (
            allowed := [a for a in found if may_connect(a, private_allowed=self._private_allowed)]
        ):
            raise ForbiddenAddress(str(found[0]))
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in allowed
        ]


class _Response(aiohttp.ClientResponse):
    """aiohttp repeats a request at once when the server hangs up, which would break the pace.

    It does not when it sees another kind of error.
    """

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        protocol = connection.protocol
        assert isinstance(protocol, LenientProtocol)
        reused, protocol.used = protocol.used, True
        try:
            return await super().start(connection)
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
            kind = StaleConnection if reused else aiohttp.ClientConnectionError
            raise kind("the server hung up without an answer") from error
