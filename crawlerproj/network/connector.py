"""aiohttp's connector, with lenient framing, and with a proxy's faults told from a site's."""

import asyncio
import ssl
from functools import cache, partial
from typing import Any

import aiohttp
import certifi

from crawlerproj.network.framing import LenientProtocol

_REACH_PROXY_S = 10
_OPEN_TUNNEL_S = 25


class ProxyFailure(aiohttp.ClientConnectionError):
    """Says what the proxy did, or else has the reason as its cause."""


@cache
def verifying_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not context.get_ca_certs():  # Some Pythons come without the system's.
        context.load_verify_locations(certifi.where())
    return context


class Connector(aiohttp.TCPConnector):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._factory = partial(LenientProtocol, loop=self._loop)  # type: ignore[assignment]

    async def _create_direct_connection(
        self, req: aiohttp.ClientRequest, *arguments: Any, **options: Any
    ) -> Any:
        connecting = partial(super()._create_direct_connection, req, *arguments, **options)
        if options.get("client_error") is not aiohttp.ClientProxyConnectionError:
            return await connecting()
        if req.is_ssl():  # A crawler that trusts any site must not give away the proxy's password.
            req._ssl = verifying_context()
        try:
            async with asyncio.timeout(_REACH_PROXY_S):
                return await connecting()
        except TimeoutError:
            raise ProxyFailure(f"could not be reached within {_REACH_PROXY_S} s") from None
        except (aiohttp.ClientError, UnicodeError) as error:
            raise ProxyFailure from error

    async def _create_proxy_connection(self, *arguments: Any, **options: Any) -> Any:
        try:
            async with asyncio.timeout(_OPEN_TUNNEL_S):
                return await super()._create_proxy_connection(*arguments, **options)
        except TimeoutError:
            raise ProxyFailure(f"opened no tunnel within {_OPEN_TUNNEL_S} s") from None
        except aiohttp.ClientHttpProxyError as error:
            raise refusal(error.status) from None
        except (ProxyFailure, aiohttp.ClientConnectorError):  # The latter: TLS with the site.
            raise
        except (aiohttp.ClientError, OSError):
            raise ProxyFailure("gave no valid answer to CONNECT") from None


def refusal(status: int) -> ProxyFailure:
    what = "wants a valid user and password" if status == 407 else "did not pass the request on"
    return ProxyFailure(f"{what} (HTTP {status})")
