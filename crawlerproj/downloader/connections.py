"""Connection pools that keep the address rule."""

import errno
import socket
import ssl
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import cache
from ipaddress import ip_address
from typing import Any, ClassVar
from weakref import WeakSet

import aiohttp
import certifi
from aiohttp.abc import ResolveResult
from aiohttp.connector import Connection
from yarl import URL

from crawlerproj.extract.encodings import ACCEPTED
from crawlerproj.model.settings import Settings
from crawlerproj.policy.addresses import may_connect
from crawlerproj.policy.robots import user_agent

_LONGEST_HEADER = 256 * 1024  # What browsers accept.


class ForbiddenAddress(OSError):
    def __init__(self, address: str) -> None:
        super().__init__(errno.EACCES, f"{address} is not a public address")


class StaleConnection(aiohttp.ClientConnectionError):
    """A kept-alive connection ended unanswered. The server may have closed it just before."""


class Pools:
    def __init__(self, settings: Settings) -> None:
        self._user_agent = user_agent(settings.contact_url)
        self._pools: dict[bool, aiohttp.ClientSession] = {}

    def request(
        self,
        method: str,
        url: str,
        headers: Sequence[tuple[str, str]],
        body: bytes,
        *,
        private_allowed: bool,
        verify_tls: bool,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Exactly one request: it is never repeated, and no redirect is followed."""
        if private_allowed not in self._pools:
            self._pools[private_allowed] = _open_pool(
                private_allowed=private_allowed, user_agent=self._user_agent
            )
        return self._pools[private_allowed].request(
            method,
            URL(url, encoded=True),
            headers=headers,
            data=body or None,
            allow_redirects=False,
            ssl=_verifying_context() if verify_tls and url.startswith("https:") else False,
        )

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()


def _open_pool(*, private_allowed: bool, user_agent: str) -> aiohttp.ClientSession:
    """A pool is never shared between the two rules: an open connection is not checked again."""

    def open_socket(target: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, (address, *_) = target
        if not may_connect(ip_address(address), private_allowed=private_allowed):
            raise ForbiddenAddress(address)
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(
        limit=0,
        resolver=_Resolver(private_allowed),
        socket_factory=open_socket,
        ttl_dns_cache=300,
        dns_cache_max_size=10_000,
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
        max_line_size=_LONGEST_HEADER,
        max_field_size=_LONGEST_HEADER,
        max_headers=256,
    )


@cache
def _verifying_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not context.get_ca_certs():  # Some Pythons come without the system's.
        context.load_verify_locations(certifi.where())
    return context


class _Resolver(aiohttp.ThreadedResolver):
    """Leaves out forbidden addresses, so that a refusal is not mistaken for a failed connection."""

    def __init__(self, private_allowed: bool) -> None:
        super().__init__()
        self._private_allowed = private_allowed

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        rule = {"private_allowed": self._private_allowed}
        allowed = [entry for entry in found if may_connect(ip_address(entry["host"]), **rule)]
        if found and not allowed:
            raise ForbiddenAddress(found[0]["host"])
        return allowed


class _Response(aiohttp.ClientResponse):
    """aiohttp repeats a request at once when the server hangs up, which would break the pace.

    It does not when it sees another kind of error.
    """

    _used: ClassVar[WeakSet[object]] = WeakSet()

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        reused = connection.protocol in self._used
        self._used.add(connection.protocol)
        try:
            return await super().start(connection)
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
            kind = StaleConnection if reused else aiohttp.ClientConnectionError
            raise kind("the server hung up without an answer") from error
