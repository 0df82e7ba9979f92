"""Makes and reads the Ed25519 keys of Web Bot Auth."""

import base64
import hashlib
import json
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crawlerproj.core.model.errors import BadInput

_MOST_BYTES = 10_000


class BotKey:
    def __init__(self, private: Ed25519PrivateKey) -> None:
        self.private = private
        kind, x = (
            {"kty": "OKP", "crv": "Ed25519"},
            _base64url(private.public_key().public_bytes_raw()),
        )
        canonical = json.dumps(kind | {"x": x}, sort_keys=True, separators=(",", ":"))
        self.id = _base64url(hashlib.sha256(canonical.encode()).digest())  # RFC 7638's thumbprint.
        self.public_jwk = kind | {"kid": self.id, "x": x, "use": "sig"}


def write_new_key(path: Path) -> BotKey:
    """Write a key that only its owner can read. Never replace a file."""
    key = Ed25519PrivateKey.generate()
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(pem)
    except OSError as error:
        raise BadInput(f"cannot create {path}: {str(error.strerror).lower()}") from None
    return BotKey(key)


def keys_named_by(setting: str) -> list[BotKey]:
    """Read BOT_AUTH_KEYS. An error never quotes it, since an entry may be the key itself."""
    entries = enumerate(setting.split(","), 1)
    return [_read(entry.strip(), f"BOT_AUTH_KEYS: entry {number}") for number, entry in entries]


def _read(entry: str, name: str) -> BotKey:
    try:
        if entry.startswith("-----BEGIN"):
            pem = entry.encode()
        else:
            with Path(entry).expanduser().open("rb") as file:
                pem = file.read(_MOST_BYTES)
        key = serialization.load_pem_private_key(pem, password=None)
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {str(error.strerror).lower()}") from None
    except (RuntimeError, TypeError, ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise BadInput(
            f"{name} is not an unencrypted Ed25519 private key in PEM; `bot-key` makes one"
        )
    return BotKey(key)


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
