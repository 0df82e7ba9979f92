"""From what the HTTP client raises to a verdict."""

import os
import ssl

import aiohttp

from crawlerproj.extract.encodings import Undecodable
from crawlerproj.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.network.connections import ForbiddenAddress
from crawlerproj.network.connector import ProxyFailure
from crawlerproj.network.spooling import NoTemporarySpace

FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError)

UNCONNECTED = (aiohttp.ClientConnectorError, UnicodeError, ForbiddenAddress, ProxyFailure)
_NOT_TLS = "the server does not speak TLS on this port"
_OBSOLETE = "the server offers only obsolete versions of TLS"
_TLS_PROBLEMS = {
    "WRONG_VERSION_NUMBER": _NOT_TLS,
    "RECORD_LAYER_FAILURE": _NOT_TLS,
    "PACKET_LENGTH_TOO_LONG": _NOT_TLS,
    "UNSUPPORTED_PROTOCOL": _OBSOLETE,
    "TLSV1_ALERT_PROTOCOL_VERSION": _OBSOLETE,
    "SSLV3_ALERT_HANDSHAKE_FAILURE": "the server refused the TLS handshake",
}


def verdict_on(error: BaseException) -> Verdict:
    if isinstance(error, ProxyFailure):
        what = str(error)
        if not what and error.__cause__:
            what = f"could not be reached: {verdict_on(error.__cause__).detail}"
        return transient(Reason.CONNECTION, f"the proxy (PROXY_URL) {what}")
    if isinstance(error, NoTemporarySpace):
        why = (error.strerror or "it cannot be written").lower()
        return transient(Reason.INTERNAL, f"the temporary folder (TMPDIR) took no body: {why}")
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        problem = error.certificate_error
        return permanent(Reason.TLS, getattr(problem, "verify_message", None) or str(problem))
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ForbiddenAddress):
        return permanent(Reason.PRIVATE_ADDRESS, cause.strerror)
    if isinstance(error, aiohttp.ClientSSLError) and not isinstance(cause, ssl.SSLEOFError):
        code = str(getattr(cause, "reason", None) or cause)[:200]
        return permanent(Reason.TLS, _TLS_PROBLEMS.get(code, code.lower().replace("_", " ")))
    if isinstance(error, aiohttp.ClientConnectorDNSError | UnicodeError):
        return transient(Reason.DNS, "the host name was not found")
    if isinstance(cause, OSError) and cause.errno and not isinstance(cause, ssl.SSLError):
        return transient(Reason.CONNECTION, os.strerror(cause.errno).lower())
    if isinstance(error, aiohttp.ClientConnectorError):
        return transient(Reason.CONNECTION, "the connection ended while it was being set up")
    if isinstance(error, aiohttp.ClientPayloadError | Undecodable):
        return transient(Reason.CONNECTION, "the body was cut short or could not be decoded")
    if isinstance(error, aiohttp.ClientResponseError):
        return transient(Reason.CONNECTION, error.message or "the answer was not valid HTTP")
    return transient(Reason.CONNECTION, ascii(str(error) or type(error).__name__)[1:-1][:200])
