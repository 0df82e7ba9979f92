"""Translates between verdicts and the exceptions that users' errbacks and middlewares expect."""

from scrapy import exceptions
from scrapy.exceptions import IgnoreRequest

from crawlerproj.core.model.outcome import Reason, Verdict, permanent, skipped, transient
from crawlerproj.net.http.failures import CUT_SHORT
from crawlerproj.worker.scrapy_requests import TaskEnded

_EXCEPTIONS: dict[str | None, type[Exception]] = {
    Reason.CONNECTION: exceptions.DownloadFailedError,
    Reason.DNS: exceptions.CannotResolveHostError,
    Reason.ROBOTS: IgnoreRequest,
    Reason.TIMEOUT: exceptions.DownloadTimeoutError,
    Reason.TLS: exceptions.DownloadFailedError,
    Reason.TOO_LARGE: exceptions.DownloadCancelledError,
}
_VERDICT = "crawlerproj_verdict"
_HANDSHAKE_PROBLEMS = ("the server", "the handshake", "the TLS settings")
_ADVICE: dict[str | None, str] = {
    Reason.PRIVATE_ADDRESS: "; to allow it, add its network to ALLOWED_NETWORKS",
    Reason.TLS: "; DOWNLOAD_VERIFY_CERTIFICATES = False skips the check of certificates",
}


class RequestRefused(Exception):
    """Our rules keep this request from being sent. Scrapy logs it, unlike an IgnoreRequest."""


def exception_for(verdict: Verdict) -> Exception:
    kind = _EXCEPTIONS.get(verdict.reason, RequestRefused)
    if verdict.detail == CUT_SHORT:
        kind = exceptions.ResponseDataLossError
    elif verdict.reason == Reason.CONNECTION and "connection refused" in (verdict.detail or ""):
        kind = exceptions.DownloadConnectionRefusedError
    advice = _ADVICE.get(verdict.reason, "")
    if verdict.reason == Reason.TLS and (verdict.detail or "").startswith(_HANDSHAKE_PROBLEMS):
        advice = ""  # Skipping the check of certificates would not help.
    error = kind(f"{verdict.reason}: {verdict.detail}{advice}")
    setattr(error, _VERDICT, verdict)
    return error


def verdict_for(error: BaseException) -> Verdict:
    if isinstance(error, TaskEnded):
        return error.verdict
    if isinstance(verdict := getattr(error, _VERDICT, None), Verdict):
        return verdict
    name = type(error).__name__
    if isinstance(error, IgnoreRequest | exceptions.StopDownload):
        return skipped(Reason.IGNORED, f"a middleware or a signal handler raised {name}")
    # Another download handler raises Scrapy's exceptions itself.
    for reason, kind in _EXCEPTIONS.items():
        if reason and isinstance(error, kind):
            return transient(reason, name)
    return permanent(Reason.INTERNAL, name)
