"""Opens a verified TLS connection, even if the server leaves out an intermediate certificate."""

import ssl
from collections.abc import Awaitable, Callable
from dataclasses import replace

from crawlerproj.core.model.outcome import Error
from crawlerproj.net.http.connection import Connection
from crawlerproj.net.http.dialing import Endpoint
from crawlerproj.net.http.failures import ConnectFailed, NoIssuer
from crawlerproj.net.http.tls import TlsLimits, context_for_chain, tls_context

Dial = Callable[[ssl.SSLContext], Awaitable[Connection]]
Download = Callable[[str], Awaitable[bytes]]  # It raises NoIssuer.

# These are OpenSSL's X509_V_ERR codes. With the second set, the chain that the server sent has
# expired or ends in an unknown root, and the issuer may publish a better one.
_ISSUER_MISSING = frozenset({2, 20, 21})
_CHAIN_OUTDATED = frozenset({10, 19})
_MOST_REMEMBERED = 10_000
_chains: dict[Endpoint, bytes] = {}


async def connect_verified(
    to: Endpoint, limits: TlsLimits, dial: Dial, download: Download
) -> Connection:
    if chain := _chains.get(to):
        try:
            return await dial(context_for_chain(chain, limits))
        except ConnectFailed as failure:
            if not failure.verify_code:
                raise
            _chains.pop(to, None)  # The server has another certificate by now.
    try:
        return await dial(tls_context(verify=True, limits=limits))
    except ConnectFailed as failure:
        if failure.verify_code not in _ISSUER_MISSING | _CHAIN_OUTDATED:
            raise
        chain = await _completed_chain(failure, limits, dial, download)
    connection = await dial(context_for_chain(chain, limits))
    if len(_chains) >= _MOST_REMEMBERED:
        _chains.clear()
    _chains[to] = chain
    return connection


async def _completed_chain(
    failure: ConnectFailed, limits: TlsLimits, dial: Dial, download: Download
) -> bytes:
    from crawlerproj.net.http.issuers import verified_issuers  # It takes a while to import.

    # Python shows no certificate of a failed handshake. Nothing is sent on this connection.
    probe = await dial(tls_context(verify=False, limits=limits))
    certificate = probe.transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
    probe.close()
    try:
        return await verified_issuers(certificate, download)
    except NoIssuer as problem:
        if failure.verify_code not in _ISSUER_MISSING:
            raise failure from None
        error = Error.TRANSIENT if problem.may_pass else Error.PERMANENT
        detail = f"the certificate's issuer is unknown, and {problem}"
        raise ConnectFailed(replace(failure.verdict, error=error, detail=detail)) from None
