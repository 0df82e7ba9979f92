"""Signs cursors and links, so that a client can hold them but cannot alter them."""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any


class Signer:
    def __init__(self, secret_key: bytes) -> None:
        self._key = hmac.digest(secret_key, b"crawlerproj signed values", "sha256")

    def sign(self, purpose: object, value: object) -> str:
        text = urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")
        return f"{text}.{self._signature(purpose, text)}"

    def read(self, purpose: object, signed: str) -> Any:
        """Return the signed value, or None unless it was signed for this purpose."""
        text, _, signature = signed.partition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(purpose, text).encode()):
            return None
        return json.loads(urlsafe_b64decode(text + "=="))

    def _signature(self, purpose: object, text: str) -> str:
        return hmac.digest(self._key, json.dumps([purpose, text]).encode(), "sha256")[:16].hex()
