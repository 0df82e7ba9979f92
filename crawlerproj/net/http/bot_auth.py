"""Web Bot Auth: signs requests, and the directory in which sites find the public keys.

It follows draft-ietf-webbotauth-httpsig-protocol, a profile of RFC 9421.
"""

import base64
import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import Any

from http_message_signatures import (
    HTTPMessageSignaturesException,
    HTTPMessageSigner,
    HTTPSignatureComponentResolver,
    algorithms,
)

from crawlerproj.core.policy.urls import origin_of
from crawlerproj.net.http.bot_keys import BotKey
from crawlerproj.net.http.heads import Fields

_LABEL = "sig1"
_REQUEST_LIFETIME = timedelta(minutes=5)
# Lists that pass the directory on need its signatures to outlast their own updates.
_DIRECTORY_LIFETIME = timedelta(days=7)


class _ComponentsAsSent(HTTPSignatureComponentResolver):
    def get_path(self) -> str:
        """Return the path as it is. The library refuses some that browsers send, such as /a|b."""
        return str(self.message.path)


_SIGNER = HTTPMessageSigner(
    signature_algorithm=algorithms.ED25519, component_resolver_class=_ComponentsAsSent
)


@dataclass(frozen=True, slots=True)
class BotAuth:
    agent: str  # The origin that serves the directory.
    keys: Sequence[BotKey] = field(repr=False)  # The first one signs requests.
    agent_as_string: bool = False

    def headers_for(self, method: str, url: str, headers: Fields) -> Fields:
        """Return the three headers that sign a request, unless it has a signature of its own."""
        if headers.get(b"Signature"):
            return {}
        origin = origin_of(url)
        path = url[len(origin) :].partition("?")[0].replace(" ", "%20")
        if host := headers.get(b"Host"):
            origin = f"{origin.partition(':')[0]}://{host[0].decode('latin-1')}"
        now = datetime.now(UTC)
        try:
            signed = self.sign(
                SimpleNamespace(method=method.upper(), url=origin, path=path),
                ("@authority", "@method", "@path"),
                _LABEL,
                created=now,
                expires=now + _REQUEST_LIFETIME,
                nonce=_base64(secrets.token_bytes(64)),
            )
        except HTTPMessageSignaturesException as error:
            raise ValueError(f"the request could not be signed: {error}") from None
        return {name.encode(): [value.encode()] for name, value in signed.items()}

    def sign(
        self, request: SimpleNamespace, covered: Sequence[str], label: str, **parameters: Any
    ) -> dict[str, str]:
        agent, component = f'{label}="{self.agent}"', f'"signature-agent";key="{label}"'
        if self.agent_as_string:
            agent, component = f'"{self.agent}"', "signature-agent"
        request.headers = headers = {"Signature-Agent": agent}
        covered = (*covered, component)
        return headers | _signature(
            request, covered, {label: self.keys[0]}, tag="web-bot-auth", **parameters
        )

    def directory(self) -> tuple[bytes, dict[str, str]]:
        """Return the directory's body, and the headers in which each key signs it.

        They name the agent's host and never the one that was asked for, since otherwise anybody
        could obtain a proof that these keys belong to a host of theirs.
        """
        keys = [key.public_jwk for key in self.keys]
        body = json.dumps({"keys": keys}, separators=(",", ":")).encode()
        headers = {"Content-Digest": f"sha-256=:{_base64(hashlib.sha256(body).digest())}:"}
        request = SimpleNamespace(method="GET", url=self.agent, headers={})
        now = datetime.now(UTC)
        return body, headers | _signature(
            SimpleNamespace(status_code=200, request=request, headers=headers),
            ('"@authority";req', "content-digest"),
            {f"binding{number}": key for number, key in enumerate(self.keys)},
            created=now,
            expires=now + _DIRECTORY_LIFETIME,
            use_existing_digest=True,
            tag="http-message-signatures-directory",
        )


def _signature(
    message: object, covered: Sequence[str], keys: dict[str, BotKey], **parameters: Any
) -> dict[str, str]:
    inputs, signatures = [], []
    for label, key in keys.items():
        # The library's `sign` would build the signature base a second time.
        base = _SIGNER.prepare(message, key_id=key.id, covered_component_ids=covered, **parameters)
        inputs.append(f"{label}={base.signature_params}")
        signatures.append(f"{label}=:{_base64(key.private.sign(base.signature_base))}:")
    return {"Signature-Input": ", ".join(inputs), "Signature": ", ".join(signatures)}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
