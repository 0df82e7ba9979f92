"""Makes the TLS contexts, which accept what current browsers accept."""

import ssl
import warnings
from functools import cache, lru_cache
from typing import NamedTuple

# Browsers offer no DHE. A server that prefers it often has parameters too short to accept, and
# picks another cipher only if DHE is not on offer.
_BROWSER_CIPHERS = (
    "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:kRSA+AESGCM:kRSA+AES:!AESCCM:!aNULL"
)
_LEGACY_CIPHERS = "@SECLEVEL=0:ALL:!aNULL:!eNULL"
_OP_LEGACY_SERVER_CONNECT = 0x4  # The ssl module names it only from Python 3.12.


class TlsLimits(NamedTuple):
    """What connections to sites may use. None stands for the default."""

    lowest: ssl.TLSVersion | None = None
    highest: ssl.TLSVersion | None = None
    ciphers: str | None = None

    def with_legacy_defaults(self) -> "TlsLimits":
        lowest = self.lowest or ssl.TLSVersion.TLSv1
        return TlsLimits(lowest, self.highest, self.ciphers or _LEGACY_CIPHERS)


NO_TLS_LIMITS = TlsLimits()


@cache
def tls_context(*, verify: bool, limits: TlsLimits = NO_TLS_LIMITS) -> ssl.SSLContext:
    context = _new_context(limits)
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
    # An operator may trust an intermediate authority alone, by SSL_CERT_FILE.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_default_certs()
    # Some Python builds cannot find the system's certificate authorities.
    if not context.cert_store_stats()["x509_ca"]:
        import certifi

        context.load_verify_locations(certifi.where())
    return context


@lru_cache(maxsize=256)
def context_for_chain(chain: bytes, limits: TlsLimits) -> ssl.SSLContext:
    """Return a context that knows only these certificates, which must end in a trusted root.

    Without VERIFY_X509_PARTIAL_CHAIN, each handshake is verified all the way to that root.
    """
    context = _new_context(limits)
    context.load_verify_locations(cadata=chain)
    return context


def _new_context(limits: TlsLimits) -> ssl.SSLContext:
    # create_default_context is not used: from Python 3.13 it refuses certificates with faults that
    # browsers overlook.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.options |= _OP_LEGACY_SERVER_CONNECT  # Servers may lack RFC 5746's renegotiation.
    context.set_ciphers(limits.ciphers or _BROWSER_CIPHERS)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = limits.lowest or ssl.TLSVersion.TLSv1_2
        context.maximum_version = limits.highest or ssl.TLSVersion.MAXIMUM_SUPPORTED
    return context
