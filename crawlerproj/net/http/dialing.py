"""Opens connections, directly or through the proxy, and only to addresses that the rule allows."""

import asyncio
import socket
import ssl
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

from aiohappyeyeballs import AddrInfoType, start_connection

from crawlerproj.core.model.outcome import Reason, permanent, transient
from crawlerproj.core.model.proxy import Proxy
from crawlerproj.core.policy.address_rule import Address, Private, may_connect
from crawlerproj.net.http.connection import Connection
from crawlerproj.net.http.dns import addresses_of
from crawlerproj.net.http.failures import (
    BadResponse,
    ConnectFailed,
    ProxyFailure,
    failure_to_connect,
    proxy_refusal,
)
from crawlerproj.net.http.heads import Fields, request_head
from crawlerproj.net.http.tls import tls_context

_NEXT_ADDRESS_AFTER_S = 0.25  # RFC 8305 advises this delay.
_REACH_PROXY_S = 10
_OPEN_TUNNEL_S = 25
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}

Source = tuple[str, int]  # A local address and port. Port 0 is any.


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


async def connect(
    to: Endpoint, tls: ssl.SSLContext | None, source: Source | None, private_allowed: Private
) -> Connection:
    """Connect directly to an allowed address of the host.

    Like the other functions here, raise Unconnected on failure.
    """
    if not (found := await addresses_of(to.host)):
        raise ConnectFailed(transient(Reason.DNS, "the host name was not found"))
    if not (allowed := [a for a in found if may_connect(a, private_allowed=private_allowed)]):
        raise _forbidden(found[0])
    try:
        sock = await start_connection(
            [_address_info(address, to.port) for address in allowed],
            local_addr_infos=[_address_info(ip_address(source[0]), source[1])] if source else None,
            happy_eyeballs_delay=_NEXT_ADDRESS_AFTER_S,
        )
        _, connection = await asyncio.get_running_loop().create_connection(
            Connection,
            sock=sock,
            ssl=tls if to.secure else None,
            server_hostname=to.host.rstrip(".") if to.secure else None,
        )
    except (OSError, ValueError) as error:
        raise failure_to_connect(error) from None
    return connection


def _address_info(address: Address, port: int) -> AddrInfoType:
    return _FAMILIES[address.version], socket.SOCK_STREAM, 0, "", (str(address), port)


async def check_for_the_proxy(target: Endpoint, private_allowed: Private) -> None:
    """Raise unless all of the host's addresses are allowed, since the proxy may pick any."""
    for address in await addresses_of(target.host):
        if not may_connect(address, private_allowed=private_allowed):
            raise _forbidden(address)


async def connect_to_proxy(proxy: Proxy, source: Source | None) -> Connection:
    try:
        async with asyncio.timeout(_REACH_PROXY_S):
            # The proxy's certificate is always verified, so that a crawler with verify_tls off
            # cannot leak the proxy's password.
            to = Endpoint.of(proxy.url)
            tls = tls_context(verify=True) if to.secure else None
            return await connect(to, tls, source, private_allowed=True)
    except TimeoutError:
        raise ProxyFailure(f"could not be reached within {_REACH_PROXY_S} s") from None
    except ConnectFailed as error:
        raise ProxyFailure(f"could not be reached: {error}") from None


async def tunnel(
    proxy: Proxy, to: Endpoint, context: ssl.SSLContext, source: Source | None
) -> Connection:
    try:
        async with asyncio.timeout(_OPEN_TUNNEL_S):
            outer = await connect_to_proxy(proxy, source)
            try:
                await _ask_for_a_tunnel(outer, proxy, to)
                return await _secured(outer, to, context)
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


async def _secured(outer: Connection, to: Endpoint, context: ssl.SSLContext) -> Connection:
    inner = Connection()
    try:
        transport = await asyncio.get_running_loop().start_tls(
            outer.transport, inner, context, server_hostname=to.host.rstrip(".")
        )
        if transport is None:
            raise ConnectionResetError
    except (OSError, ValueError) as error:
        raise failure_to_connect(error) from None
    inner.connection_made(transport)
    return inner


def _forbidden(address: Address) -> ConnectFailed:
    return ConnectFailed(permanent(Reason.PRIVATE_ADDRESS, f"{address} is not a public address"))
