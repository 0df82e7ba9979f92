"""Holds the state that one server's requests share, and identifies each request's caller."""

import hmac
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.requests import Request

from crawlerproj.core.model.crawler import DEFAULT_BRAND, checked_name
from crawlerproj.core.model.errors import BadInput
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.tokens import Token, TokenKind, new_secret
from crawlerproj.stores.secret_encryption import secret_key
from crawlerproj.web import limits
from crawlerproj.web.concurrency import ConcurrencyLimiter
from crawlerproj.web.error_responses import Refused
from crawlerproj.web.signing import Signer

SIGNATURE = "signature"


@dataclass(frozen=True, slots=True)
class Caller:
    brand: str
    token: Token

    @property
    def account(self) -> str:
        """Return the key that usage is counted under.

        Search tokens are public, so each kind of token is counted separately.
        """
        return f"{self.brand} {self.token.kind}"


class Service:
    def __init__(self, backends: Backends) -> None:
        self.backends = backends
        self.signer = Signer(secret_key(backends.settings))
        self.requests = ConcurrencyLimiter("requests", each=8, in_all=32)
        self.heavy = ConcurrencyLimiter("heavy requests", each=2, in_all=4)
        self.downloads = ConcurrencyLimiter("downloads", each=2, in_all=8)
        self._local = Token(DEFAULT_BRAND, TokenKind.OPERATOR)
        self._local_secret: str | None = None

    def admit_local_user(self) -> str:
        """Create an operator's token that exists only in this process, and return its secret."""
        self._local_secret = new_secret(self._local)
        return self._local_secret

    def caller_of(self, request: Request) -> Caller:
        signed = SIGNATURE in request.query_params and request.method == "GET"
        caller = self._by_link(request) if signed else self._by_token(request)
        if caller is None:
            message = "send a valid token, as Authorization: Bearer TOKEN"
            message = "this link is not valid, or has expired" if signed else message
            raise Refused(401, message, headers={"WWW-Authenticate": "Bearer"})
        return caller

    def count_call(self, caller: Caller) -> None:
        if caller.token.kind is TokenKind.OPERATOR:
            return
        records = self.backends.records
        calls, left_s = records.calls.count(caller.account)
        if calls > (most := records.brands.caps(caller.brand).calls):
            wait = {"Retry-After": str(max(math.ceil(left_s), 1))}
            raise Refused(429, f"the cap of {most:,} calls a minute is reached", headers=wait)

    def link(self, caller: Caller, path: str, query: Sequence[tuple[str, str]]) -> str:
        grant = [caller.brand, caller.token.id, int(time.time()) + limits.LINK_SECONDS]
        signature = self.signer.sign(["link", path, query], grant)
        return f"{path}?{urlencode([*query, (SIGNATURE, signature)])}"

    def _by_link(self, request: Request) -> Caller | None:
        query = [pair for pair in request.query_params.multi_items() if pair[0] != SIGNATURE]
        purpose = ["link", request.scope["path"], query]
        if (grant := self.signer.read(purpose, request.query_params[SIGNATURE])) is None:
            return None
        brand, token_id, until = grant
        is_local = token_id == self._local.id
        token = self._local if is_local else self.backends.records.tokens.with_id(token_id)
        return Caller(brand, token) if token and time.time() <= until else None

    def _by_token(self, request: Request) -> Caller | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            return None
        is_local = hmac.compare_digest(secret.encode(), (self._local_secret or "").encode())
        token = self._local if is_local else self.backends.records.tokens.with_secret(secret)
        if token is None or token.kind is not TokenKind.OPERATOR:
            return Caller(token.brand, token) if token else None
        try:
            return Caller(
                checked_name("brand", request.headers.get("x-brand") or token.brand), token
            )
        except BadInput as error:
            raise Refused(422, str(error), "X-Brand") from None
