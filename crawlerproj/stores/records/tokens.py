"""Stores API tokens as hashes. The tokens are random enough that a fast hash is safe."""

import hashlib
import secrets
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from pymongo import WriteConcern

from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.search_access import SearchAccess
from crawlerproj.stores.records.database import Database, Document, reports_outages

_USE_NOTED_EVERY = timedelta(minutes=1)


class TokenKind(StrEnum):
    FULL = "full"
    SEARCH = "search"
    OPERATOR = "operator"


@dataclass(frozen=True, slots=True)
class Token:
    brand: str
    kind: TokenKind
    label: str = ""
    crawler: str | None = None  # The only crawler that a search token may search.
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    access: SearchAccess | None = None  # Only a search token has this.
    used_at: datetime | None = None

    def as_json(self) -> dict[str, object]:
        fields = asdict(self) | {"created_at": iso(self.created_at)}
        fields["used_at"] = self.used_at and iso(self.used_at)
        del fields["access"]
        return fields | (self.access.model_dump(mode="json") if self.access else {})


def new_secret(token: Token) -> str:
    """Return a new secret that shows the token's kind and id, so a leaked one can be revoked."""
    return f"cp_{token.kind}_{token.id}_{secrets.token_hex(24)}"


class Tokens:
    def __init__(self, database: Database) -> None:
        self._tokens = database.tokens
        # A note of use skips the journal, because losing one in a crash does no harm.
        self._for_notes = database.tokens.with_options(write_concern=WriteConcern(w=1, j=False))

    @reports_outages
    def add(self, token: Token) -> str:
        """Store a token and return its secret, which cannot be retrieved later."""
        secret, fields = new_secret(token), asdict(token)
        fields["access"] = token.access and token.access.model_dump(mode="json")
        self._tokens.insert_one({"_id": fields.pop("id"), "hash": _hash(secret), **fields})
        return secret

    @reports_outages
    def with_secret(self, secret: str) -> Token | None:
        """Return the token, and note its use unless that was done within the last minute."""
        if (document := self._tokens.find_one({"hash": _hash(secret)})) is None:
            return None
        token, now = _decode(document), datetime.now(UTC)
        if token.used_at is None or now - token.used_at > _USE_NOTED_EVERY:
            self._for_notes.update_one({"_id": token.id}, {"$max": {"used_at": now}})
        return token

    @reports_outages
    def with_id(self, token: str) -> Token | None:
        document = self._tokens.find_one({"_id": token})
        return _decode(document) if document else None

    @reports_outages
    def of_brand(self, brand: str | None) -> list[Token]:
        found = self._tokens.find({"brand": brand} if brand else {}).sort(["brand", "created_at"])
        return list(map(_decode, found))

    @reports_outages
    def rename(self, token: str, label: str) -> None:
        self._tokens.update_one({"_id": token}, {"$set": {"label": label}})

    @reports_outages
    def revoke(self, token: str) -> Token | None:
        document = self._tokens.find_one_and_delete({"_id": token})
        return _decode(document) if document else None


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _decode(document: Document) -> Token:
    kind = TokenKind(document["kind"])
    return Token(
        document["brand"],
        kind,
        document["label"],
        document["crawler"],
        document["_id"],
        document["created_at"],
        _access_of(document) if kind is TokenKind.SEARCH else None,
        document.get("used_at"),
    )


def _access_of(document: Document) -> SearchAccess:
    if document.get("access"):
        return SearchAccess.model_validate(document["access"])
    # An older token may serve a brand's own server, which looks like a single visitor. If it names
    # a crawler, its owner chose to show that crawler's pages.
    return SearchAccess(visitor_share=100, behind_login=document["crawler"] is not None)
