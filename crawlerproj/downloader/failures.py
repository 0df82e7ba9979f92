"""From what the HTTP client raises to a verdict."""

import os
import ssl

import aiohttp

from crawlerproj.downloader.connections import ForbiddenAddress
from crawlerproj.extract.encodings import Undecodable
from crawlerproj.items import Ended, Unreachable
from crawlerproj.model.outcome import Reason, Verdict, permanent, transient

FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError)


def ending_for(error: Exception) -> Ended:
    connected = not isinstance(error, aiohttp.ClientConnectorError | UnicodeError)
    return (Ended if connected else Unreachable)(_verdict_on(error))


def _verdict_on(error: Exception) -> Verdict:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        problem = error.certificate_error
        return permanent(Reason.TLS, getattr(problem, "verify_message", None) or str(problem))
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ForbiddenAddress):
        return permanent(Reason.PRIVATE_ADDRESS, cause.strerror)
    if isinstance(error, aiohttp.ClientSSLError) and not isinstance(cause, ssl.SSLEOFError):
        return permanent(Reason.TLS, str(getattr(cause, "reason", None) or cause)[:200])
    if isinstance(error, aiohttp.ClientConnectorDNSError | UnicodeError):
        return transient(Reason.DNS, "the host name was not found")
    if isinstance(cause, OSError) and cause.errno and not isinstance(cause, ssl.SSLError):
        return transient(Reason.CONNECTION, os.strerror(cause.errno).lower())
    if isinstance(error, aiohttp.ClientPayloadError | Undecodable):
        return transient(Reason.CONNECTION, "the body was cut short or could not be decoded")
    if isinstance(error, aiohttp.ClientResponseError):
        return transient(Reason.CONNECTION, "the answer was not valid HTTP")
    return transient(Reason.CONNECTION, ascii(str(error) or type(error).__name__)[1:-1][:200])
