"""Encrypts the secrets that brands hand in, and finds a crawler's secrets."""

import base64
import hashlib
import json
import os
import secrets
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.secrets import SecretMissing

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

OTHER_KEY = "the crawler's login or webhook was saved under another SECRET_KEY than the one set"


def encrypt_secrets(values: Mapping[str, str], settings: Settings) -> str:
    return (
        cipher_for(settings).encrypt(json.dumps(dict(values)).encode()).decode() if values else ""
    )


def secrets_of(crawler: Crawler, settings: Settings) -> Mapping[str, str]:
    """Return the mapping in which a crawler's `*_env` names are looked up.

    A crawler that was saved through the API gets its own decrypted secrets, never this process's
    environment.
    """
    if crawler.unreadable:
        raise SecretMissing(OTHER_KEY)
    if crawler.encrypted_secrets is None:
        return os.environ
    if not crawler.encrypted_secrets:
        return {}
    from cryptography.fernet import InvalidToken

    try:
        values: dict[str, str] = json.loads(cipher_for(settings).decrypt(crawler.encrypted_secrets))
    except InvalidToken:
        raise SecretMissing(OTHER_KEY) from None
    return values


def secret_key(settings: Settings) -> bytes:
    """Return SECRET_KEY, or else a key that is created under the home on first use."""
    if settings.secret_key:
        return settings.secret_key.encode(errors="surrogateescape")
    path = key_file(settings)
    try:
        if not path.exists():
            _create(path)
        return path.read_bytes().strip()
    except OSError as error:
        raise Unavailable(f"cannot use {path}, so set SECRET_KEY: {error.strerror}") from error


def key_file(settings: Settings) -> Path:
    return settings.home / "secret.key"


def existing_key(settings: Settings) -> bytes | None:
    return secret_key(settings) if settings.secret_key or key_file(settings).exists() else None


def opens(secret: bytes, token: str) -> bool:
    from cryptography.fernet import InvalidToken

    with suppress(InvalidToken):
        cipher_with(secret).decrypt(token)
        return True
    return False


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as file:
        file.write(secrets.token_urlsafe(32).encode())
        file.flush()
        os.fsync(file.fileno())
        # Another process created the key first, and that key is kept.
        with suppress(FileExistsError):
            os.link(file.name, path)


def cipher_for(settings: Settings) -> "Fernet":
    return cipher_with(secret_key(settings))


def cipher_with(secret: bytes) -> "Fernet":
    from cryptography.fernet import Fernet

    key = hashlib.sha256(b"crawlerproj sealed secrets\0" + secret).digest()
    return Fernet(base64.urlsafe_b64encode(key))
