"""Sends JSON requests to the index that SEARCH_URL names, or to one beside it."""

import copy
import json
import re
import ssl
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import certifi
import urllib3

from crawlerproj.core.model.errors import (
    BadInput,
    Store,
    Unavailable,
    WriteRefused,
    without_secrets,
)

Json = dict[str, Any]

BULK_BYTES = 5_000_000  # Some hosted servers accept only 10 MB in a request.
_DEFAULT_INDEX = "crawlerproj"
_NO_INDEX = "index_not_found_exception"
_LINES = "application/x-ndjson"
_INDEX_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")
# Every request that is sent here is safe to repeat.
_RETRIES = urllib3.Retry(
    total=3,
    read=1,
    other=0,
    backoff_factor=0.2,
    allowed_methods=None,
    status_forcelist=(429, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)


class ServerClient:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self.index = parts.path.strip("/") or _DEFAULT_INDEX
            if (
                parts.scheme not in ("http", "https")
                or not parts.hostname
                or parts.port == 0
                or parts.query
                or parts.fragment
                or not _INDEX_NAME.fullmatch(self.index)
            ):
                raise ValueError
            origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
            self._pool = urllib3.connection_from_url(
                origin, maxsize=8, timeout=urllib3.Timeout(connect=5, read=60), **_tls(parts.scheme)
            )
        except ValueError:
            # No part is echoed: in a malformed URL the password could be anywhere.
            raise BadInput(
                "SEARCH_URL must look like https://USER:PASSWORD@HOST:PORT/INDEX, where all but "
                "the scheme and host is optional. Percent-encode the password, and name the index "
                "with lower-case letters, digits, '.', '_' and '-'."
            ) from None
        self._shown = f"{origin}/{self.index}"
        self._headers = {"Accept": "application/json"}
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers |= urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8")

    def beside(self, suffix: str) -> Self:
        """Return a client that shares these connections, for the index with this longer name."""
        other = copy.copy(self)
        other.index, other._shown = self.index + suffix, self._shown + suffix
        return other

    def call(
        self, method: str, path: str, body: Json | None = None, *, expect: Collection[str] = ()
    ) -> Json:
        """Send a request and return its JSON reply.

        Return {} if the index is missing, or for an error whose type is in `expect`.
        """
        data = None if body is None else json.dumps(body).encode()
        return self._send(method, path, data, "application/json", {*expect, _NO_INDEX})

    def searches(self, options: Json, bodies: Sequence[Json]) -> list[Json]:
        """Run several searches in one request. A missing index answers each with {}."""
        data = "".join(f"{json.dumps(options)}\n{json.dumps(body)}\n" for body in bodies).encode()
        answers = self._send("POST", "/_msearch", data, _LINES, ()).get("responses", [])
        if len(answers) != len(bodies):
            raise self.failure("it did not answer each of several searches")
        return [self.checked(answer) for answer in answers]

    def checked(self, item: Json) -> Json:
        """Return one of the answers to a combined request, which each fail on their own."""
        if (problem := item.get("error")) is None:
            return item
        if isinstance(problem, dict) and problem.get("type") == _NO_INDEX:
            return {}
        raise self.failure(_reason(problem))

    def bulk(self, actions: Iterable[bytes]) -> None:
        """Send the actions, and return once each is searchable or has lost to a newer version."""
        for body in _bounded(actions):
            answer = self._send("POST", "/_bulk?refresh=true", body, _LINES, ())
            if "items" not in answer:
                raise self.failure("its answer to a bulk request lists no items")
            for item in answer["items"]:
                (result,) = item.values()
                if "error" in result and result.get("status") != 409:
                    cause = f"it refused a page: {_reason(result['error'])}"
                    raise self.failure(cause, for_good=result.get("status") == 400)

    def failure(self, cause: str, *, for_good: bool = False) -> Unavailable:
        cause = without_secrets(" ".join(cause.split()))[:300]
        message = f"cannot use the search server at {self._shown} (SEARCH_URL): {cause}"
        return (WriteRefused if for_good else Unavailable)(message, Store.SEARCH)

    def close(self) -> None:
        self._pool.close()

    def _send(
        self, method: str, path: str, data: bytes | None, media_type: str, expect: Collection[str]
    ) -> Json:
        try:
            response = self._pool.urlopen(
                method,
                f"/{self.index}{path}",
                body=data,
                headers=self._headers | ({"Content-Type": media_type} if data else {}),
                retries=_RETRIES,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise self.failure(_root_cause(error)) from None
        if response.status in (401, 403):
            raise self.failure(f"HTTP {response.status}: check the user, password and permissions")
        if response.status == 413:
            raise self.failure("HTTP 413: the request is too large for it", for_good=True)
        answer = None
        with suppress(ValueError):
            answer = json.loads(response.data)
        if not isinstance(answer, dict):
            raise self.failure(f"HTTP {response.status}, and not a search server's answer")
        if response.status < 300 or answer.get("found") is False:
            return answer
        problem = answer.get("error")
        if isinstance(problem, dict) and problem.get("type") in expect:
            return {}
        raise self.failure(f"HTTP {response.status}: {_reason(problem)}")


def _root_cause(error: BaseException) -> str:
    """Return the system's own error message, which urllib3 wraps in several layers."""
    while inner := error.__cause__ or next(
        (each for each in error.args if isinstance(each, BaseException)), None
    ):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"certificate verify failed: {error.verify_message}"
    return (getattr(error, "strerror", None) or str(error)).lower()


def _tls(scheme: str) -> Json:
    if scheme == "http":
        return {}
    context = urllib3.util.create_urllib3_context()
    context.load_default_certs()  # SSL_CERT_FILE can add a private certificate authority.
    context.load_verify_locations(certifi.where())
    return {"ssl_context": context}


def _bounded(actions: Iterable[bytes]) -> Iterator[bytes]:
    body = bytearray()
    for action in actions:
        if body and len(body) + len(action) > BULK_BYTES:
            yield bytes(body)
            body.clear()
        body += action
    if body:
        yield bytes(body)


def _reason(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    cause = (error.get("root_cause") or [error])[0]
    return f"{cause.get('type')}: {cause.get('reason')}"
