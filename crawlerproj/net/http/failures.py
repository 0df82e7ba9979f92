"""The ways in which a request can fail, and the verdict on each."""

import os
import ssl

from crawlerproj.core.model.outcome import Reason, Verdict, permanent, transient
from crawlerproj.net.http.content_encoding import Undecodable
from crawlerproj.net.http.spooling import NoTemporarySpace

CUT_SHORT = "the body was cut short or could not be decoded"
_NOT_TLS = "the server does not speak TLS on this port"
_OBSOLETE = "the server offers only obsolete versions of TLS"
_NO_CIPHER = (
    "the server refused the TLS handshake: it may want an obsolete cipher or a client certificate"
)
# The keys are OpenSSL's reasons. Any other, such as the alert internal_error, may pass.
_OBSOLETE_TLS = {
    "UNSUPPORTED_PROTOCOL": _OBSOLETE,
    "TLSV1_ALERT_PROTOCOL_VERSION": _OBSOLETE,
    "SSLV3_ALERT_HANDSHAKE_FAILURE": _NO_CIPHER,
    "TLS_ALERT_HANDSHAKE_FAILURE": _NO_CIPHER,
    "TLSV1_ALERT_INSUFFICIENT_SECURITY": _NO_CIPHER,
    "DH_KEY_TOO_SMALL": "the server's Diffie-Hellman key is too short",
    "WRONG_SIGNATURE_TYPE": "the server signs its handshake with an obsolete algorithm",
}
_LASTING_TLS_PROBLEMS = _OBSOLETE_TLS | {
    "WRONG_VERSION_NUMBER": _NOT_TLS,
    "RECORD_LAYER_FAILURE": _NOT_TLS,
    "PACKET_LENGTH_TOO_LONG": _NOT_TLS,
    "TLSV13_ALERT_CERTIFICATE_REQUIRED": "the server asks for a client certificate",
    "TLSV1_UNRECOGNIZED_NAME": "the server has no certificate for this host name",
    "NO_PROTOCOLS_AVAILABLE": "the TLS settings leave no version to offer",
    "NO_CIPHERS_AVAILABLE": "the TLS settings leave no cipher to offer",
}
_WEAK_CERTIFICATE = frozenset({66, 67, 68})  # OpenSSL's codes for a short key or a weak digest.


class ConnectFailed(Exception):
    """No connection could be opened, so the verdict applies to the whole origin."""

    def __init__(self, verdict: Verdict, cause: Exception | None = None) -> None:
        super().__init__(verdict.detail)
        self.verdict = verdict
        self.verify_code: int = getattr(cause, "verify_code", 0)
        self.is_obsolete_tls = (
            getattr(cause, "reason", None) in _OBSOLETE_TLS or self.verify_code in _WEAK_CERTIFICATE
        )


class NoIssuer(Exception):
    """A certificate's missing issuer could not be found."""

    def __init__(self, why: str, *, may_pass: bool = False) -> None:
        super().__init__(why)
        self.may_pass = may_pass


class ProxyFailure(ConnectFailed):
    def __init__(self, what: str) -> None:
        super().__init__(transient(Reason.CONNECTION, f"the proxy (PROXY_URL) {what}"))


class BadResponse(Exception):
    def __init__(self, why: str = "the answer was not valid HTTP") -> None:
        super().__init__(why)


class StaleConnection(BadResponse):
    """A reused connection closed without an answer, perhaps just before the request was sent."""


FAILURES = (ConnectFailed, BadResponse, OSError, ValueError)


def verdict_on(error: BaseException) -> Verdict:
    if isinstance(error, ConnectFailed):
        return error.verdict
    if isinstance(error, NoTemporarySpace):
        why = (error.strerror or "it cannot be written").lower()
        return transient(Reason.INTERNAL, f"the temporary folder (TMPDIR) took no body: {why}")
    if isinstance(error, Undecodable):
        return transient(Reason.CONNECTION, CUT_SHORT)
    return transient(Reason.CONNECTION, ascii(str(error) or type(error).__name__)[1:-1][:200])


def failure_to_connect(error: Exception) -> ConnectFailed:
    return ConnectFailed(_verdict_on_connecting(error), error)


def _verdict_on_connecting(error: Exception) -> Verdict:
    if isinstance(error, ssl.SSLCertVerificationError):
        return permanent(Reason.TLS, getattr(error, "verify_message", None) or str(error))
    if isinstance(error, ssl.SSLError):
        if not isinstance(error, ssl.SSLEOFError):
            code = str(getattr(error, "reason", None) or error)[:200]
            if code in _LASTING_TLS_PROBLEMS:
                return permanent(Reason.TLS, _LASTING_TLS_PROBLEMS[code])
            return transient(Reason.TLS, f"the handshake failed: {code.lower().replace('_', ' ')}")
    elif isinstance(error, OSError) and error.errno:
        return transient(Reason.CONNECTION, os.strerror(error.errno).lower())
    return transient(Reason.CONNECTION, "the connection ended while it was being set up")


def proxy_refusal(status: int) -> ProxyFailure:
    what = "wants a valid user and password" if status == 407 else "did not pass the request on"
    return ProxyFailure(f"{what} (HTTP {status})")
