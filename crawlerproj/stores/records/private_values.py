"""Encrypts the user names and webhook URLs of stored crawlers, also those that format 1 left plain.

A stored crawler has a placeholder for each such value, and the values as one token in `private`.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING

from pymongo import ReturnDocument
from pymongo.collection import Collection

from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.records.database import Database, Document, paged, reports_outages
from crawlerproj.stores.secret_encryption import OTHER_KEY, cipher_for, cipher_with

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_PLACEHOLDER = "(encrypted)"
_PLACEHOLDER_URL = "https://encrypted.invalid/"
_MARKER = {"_id": "encryption"}
_BY_DATABASE_KEY = "database:"


class PrivateValues:
    """Its methods take stored crawlers. One without such values needs no key."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def encrypted(self, crawler: Document) -> Document:
        """Return the crawler with placeholders. One that could not be decrypted keeps its token."""
        options, values = deepcopy(crawler["options"]), {}
        if crawler.get("private"):
            return crawler
        for name, table, key in _places(options):
            if table[key] in (_PLACEHOLDER, _PLACEHOLDER_URL):
                raise BadInput(f"give {name} again, since {OTHER_KEY}")
            values[name] = table[key]
            table[key] = _PLACEHOLDER_URL if name == "webhook.url" else _PLACEHOLDER
        if not values:
            return crawler | {"private": None}
        # Machines that share only their servers must all be able to run an operator's crawler.
        is_shared = self._settings.mongo_uri and not self._settings.secret_key
        by_database = is_shared and not crawler["api_made"]
        cipher = self._database_cipher(to_write=True) if by_database else self._cipher
        token = cipher.encrypt(json.dumps(values).encode()).decode()
        return crawler | {
            "options": options,
            "private": _BY_DATABASE_KEY * bool(by_database) + token,
        }

    def decrypted(self, crawler: Document) -> Document:
        """Return the crawler with its values, or as it is if they were saved under another key."""
        if not (token := crawler.get("private")) or (plain := self._decrypt(token)) is None:
            return crawler
        options, values = deepcopy(crawler["options"]), json.loads(plain)
        for name, table, key in _places(options):
            table[key] = values[name]
        return crawler | {"options": options, "private": None}

    @reports_outages
    def migrate(self) -> None:
        """Encrypt what is plain and, once SECRET_KEY is set, what is under the database's key.

        Each document changes in one write and the marker last, so this is safe to interrupt.
        """
        database = self._database
        marker = database.meta.find_one(_MARKER) or {}
        has_a_better_key = bool(marker.get("uses") and self._settings.secret_key)
        is_whole = has_a_better_key or "left" not in marker
        if not (is_whole or marker["left"]):
            return
        among: Document = {"_id": {"$gt": ""} if is_whole else {"$in": marker["left"]}}
        left = self._migrate(database.crawlers, "", among)
        left += self._migrate(database.executions, "crawler.", among)
        database.meta.update_one(_MARKER, {"$set": {"left": left}}, upsert=True)
        if has_a_better_key:
            database.meta.update_one(_MARKER | {"uses": marker["uses"]}, {"$set": {"uses": 0}})

    def _migrate(self, collection: Collection[Document], prefix: str, among: Document) -> list[str]:
        """Return the ids of the documents that are left to a process with their brand's key."""
        tables = [{f"{prefix}options.{name}": {"$ne": None}} for name in ("auth", "webhook")]
        left = []
        for document in paged(collection, among | {"$or": tables}):
            old = document["crawler"] if prefix else document
            token = old.get("private")
            if token and not (token.startswith(_BY_DATABASE_KEY) and self._settings.secret_key):
                continue
            # With another key than that of its passwords, the workers could not read it any more.
            if old["sealed"] and "ended_at" not in document and not self._decrypt(old["sealed"]):
                left.append(document["_id"])
                continue
            new = self.encrypted(self.decrypted(old))
            unchanged = {"_id": document["_id"]} | _changing_fields(old, prefix)
            collection.update_one(unchanged, {"$set": _changing_fields(new, prefix)})
        return left

    def _decrypt(self, token: str) -> bytes | None:
        from cryptography.fernet import InvalidToken

        by_database = token.startswith(_BY_DATABASE_KEY)
        cipher = self._database_cipher(to_write=False) if by_database else None
        with suppress(InvalidToken, Unavailable):
            return (cipher or self._cipher).decrypt(token.removeprefix(_BY_DATABASE_KEY))
        return None

    @cached_property
    def _cipher(self) -> Fernet:
        return cipher_for(self._settings)

    def _database_cipher(self, *, to_write: bool) -> Fernet:
        meta = self._database.meta
        if to_write:
            key = {"$ifNull": ["$key", secrets.token_urlsafe(32)]}
            change = {"key": key, "uses": {"$add": [{"$ifNull": ["$uses", 0]}, 1]}}
            marker = meta.find_one_and_update(
                _MARKER, [{"$set": change}], upsert=True, return_document=ReturnDocument.AFTER
            )
        else:
            marker = meta.find_one(_MARKER)
        return cipher_with((marker or {}).get("key", "").encode())


def _places(options: Document) -> Iterator[tuple[str, Document, str]]:
    """Yield the name of each private value, with the table that holds it and its key there."""
    auth, webhook = options.get("auth") or {}, options.get("webhook") or {}
    yield from ((f"auth.{key}", auth, key) for key in ("username", "client_id") if auth.get(key))
    yield from ((f"auth.fields.{key}", auth["fields"], key) for key in auth.get("fields", ()))
    if webhook:
        yield "webhook.url", webhook, "url"


def _changing_fields(crawler: Document, prefix: str) -> Document:
    tables = {f"{prefix}options.{key}": crawler["options"].get(key) for key in ("auth", "webhook")}
    return tables | {f"{prefix}private": crawler.get("private")}
