"""Opens connections, directly or through the proxy, and only to addresses that the rule allows."""

import asyncio
import socket
import ssl
from dataclasses import dataclass
from functools import cache
from typing import Self

from aiohappyeyeballs import start_connection

from crawlerproj.core.model.outcome import Reason, permanent, transient
from crawlerproj.core.model.proxy import Proxy
from crawlerproj.core.policy.address_rule import Address, Private, may_connect
from crawlerproj.net.http.connection import Connection
from crawlerproj.net.http.dns import addresses_of
from crawlerproj.net.http.failures import (
    BadResponse,
    ConnectFailed,
    ProxyFailure,
    proxy_refusal,
    verdict_on_connecting,
)
from crawlerproj.net.http.heads import Fields, request_head

_NEXT_ADDRESS_AFTER_S = 0.25  # RFC 8305 advises this delay.
_REACH_PROXY_S = 10
_OPEN_TUNNEL_S = 25


@dataclass(frozen=True, slots=True)
class Endpoint:
    host: str  # An IPv6 address has no brackets here.
    port: int
    secure: bool

    @classmethod
    def of(cls, origin: str) -> Self:
        scheme, _, authority = origin.lower().partition("://")
        host, colon, port = authority.rpartition(":")
        if not colon or port.endswith("]"):
            host, port = authority, ""
        secure = scheme == "https"
        return cls(host.strip("[]"), int(port or (443 if secure else 80)), secure)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@cache
def tls_context(*, verify: bool) -> ssl.SSLContext:
    if not verify:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
    context = ssl.create_default_context()
    # Some Python builds cannot find the system's certificate authorities.
    if not context.cert_store_stats()["x509_ca"]:
        import certifi

        context.load_verify_locations(certifi.where())
    return context


async def connect(to: Endpoint, *, private_allowed: Private, verify_tls: bool) -> Connection:
    """Connect directly to an allowed address of the host.

    Like the other functions here, raise Unconnected on failure.
    """
    if not (found := await addresses_of(to.host)):
        raise ConnectFailed(transient(Reason.DNS, "the host name was not found"))
    if not (allowed := [a for a in found if may_connect(a, private_allowed=private_allowed)]):
        raise _forbidden(found[0])
    families = {4: socket.AF_INET, 6: socket.AF_INET6}
    targets = [(families[a.version], socket.SOCK_STREAM, 0, "", (str(a), to.port)) for a in allowed]
    try:
        sock = await start_connection(targets, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER_S)
        _, connection = await asyncio.get_running_loop().create_connection(
            Connection,
            sock=sock,
            ssl=tls_context(verify=verify_tls) if to.secure else None,
            server_hostname=to.host.rstrip(".") if to.secure else None,
        )
    except (OSError, ValueError) as error:
        raise ConnectFailed(verdict_on_connecting(error)) from None
    return connection


async def check_for_the_proxy(target: Endpoint, private_allowed: Private) -> None:
    """Raise unless all of the host's addresses are allowed, since the proxy may pick any."""
    for address in await addresses_of(target.host):
        if not may_connect(address, private_allowed=private_allowed):
            raise _forbidden(address)


async def connect_to_proxy(proxy: Proxy) -> Connection:
    try:
        async with asyncio.timeout(_REACH_PROXY_S):
            # The proxy's certificate is always verified, so that a crawler with verify_tls off
            # cannot leak the proxy's password.
            return await connect(Endpoint.of(proxy.url), private_allowed=True, verify_tls=True)
    except TimeoutError:
        raise ProxyFailure(f"could not be reached within {_REACH_PROXY_S} s") from None
    except ConnectFailed as error:
        raise ProxyFailure(f"could not be reached: {error}") from None


async def tunnel(proxy: Proxy, to: Endpoint, *, verify_tls: bool) -> Connection:
    try:
        async with asyncio.timeout(_OPEN_TUNNEL_S):
            outer = await connect_to_proxy(proxy)
            try:
                await _ask_for_a_tunnel(outer, proxy, to)
                return await _secured(outer, to, verify_tls)
            except BaseException:
                outer.close()
                raise
    except TimeoutError:
        raise ProxyFailure(f"opened no tunnel within {_OPEN_TUNNEL_S} s") from None


def credentials_for(proxy: Proxy) -> Fields:
    return {b"Proxy-Authorization": [proxy.authorization.encode()]} if proxy.authorization else {}


async def _ask_for_a_tunnel(connection: Connection, proxy: Proxy, to: Endpoint) -> None:
    fields = {b"Host": [to.authority.encode()], **credentials_for(proxy)}
    request = request_head("CONNECT", to.authority, fields)
    try:
        status = (await connection.send(request, lambda _: None, bodiless=True)).status
    except BadResponse:
        raise ProxyFailure("gave no valid answer to CONNECT") from None
    if not 200 <= status < 300:
        raise proxy_refusal(status)
    if connection.closed:
        raise ProxyFailure("closed the tunnel at once")


async def _secured(outer: Connection, to: Endpoint, verify_tls: bool) -> Connection:
    inner, context = Connection(), tls_context(verify=verify_tls)
    try:
        transport = await asyncio.get_running_loop().start_tls(
            outer.transport, inner, context, server_hostname=to.host.rstrip(".")
        )
        if transport is None:
            raise ConnectionResetError
    except (OSError, ValueError) as error:
        raise ConnectFailed(verdict_on_connecting(error)) from None
    inner.connection_made(transport)
    return inner


def _forbidden(address: Address) -> ConnectFailed:
    return ConnectFailed(permanent(Reason.PRIVATE_ADDRESS, f"{address} is not a public address"))
