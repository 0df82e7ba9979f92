"""Holds the state that one server's requests share, and identifies each request's caller."""

import hmac
import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.requests import Request

from crawlerproj.core.model.crawler import DEFAULT_BRAND, checked_name
from crawlerproj.core.model.errors import BadInput
from crawlerproj.net.http.pools import bot_auth_for
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.tokens import Token, TokenKind, new_secret
from crawlerproj.stores.secret_encryption import secret_key
from crawlerproj.web import limits
from crawlerproj.web.concurrency import ConcurrencyLimiter
from crawlerproj.web.error_responses import Refused
from crawlerproj.web.query_log import QueryLog
from crawlerproj.web.search_admission import SearchAdmission
from crawlerproj.web.signing import Signer

SIGNATURE = "signature"
_REQUESTS_AT_ONCE = 32
_SEND_A_TOKEN = "send a valid token, as Authorization: Bearer TOKEN"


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
        self.bot_auth = bot_auth_for(backends.settings)
        self.signer = Signer(secret_key(backends.settings))
        self.requests = ConcurrencyLimiter("requests", each=8, in_all=_REQUESTS_AT_ONCE)
        self.heavy = ConcurrencyLimiter("heavy requests", each=2, in_all=4)
        self.trials = ConcurrencyLimiter("tests", each=2, in_all=8)
        self.downloads = ConcurrencyLimiter("downloads", each=2, in_all=8)
        self.search_admission = SearchAdmission(backends)
        # Handing work to these costs less than to the threads of the other routes.
        self.search_threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE, "search")
        self.query_log = QueryLog(backends)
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
            raise _unknown("this link is not valid, or has expired" if signed else _SEND_A_TOKEN)
        return caller

    async def searcher_of(self, request: Request) -> Caller:
        """Identify the caller of a search, by a token as it was a moment ago.

        A search token may come as a parameter, which spares a browser the preflight request.
        """
        in_header = _bearer_of(request)
        secret = in_header or request.query_params.get("token", "")
        token = self._local if self._is_local(secret) else None
        if secret and not token:
            token = await self.search_admission.token_with(secret)
        if token is None or not (in_header or token.kind is TokenKind.SEARCH):
            raise _unknown(_SEND_A_TOKEN)
        return _acting_with(token, request)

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
        if not (secret := _bearer_of(request)):
            return None
        tokens = self.backends.records.tokens
        token = self._local if self._is_local(secret) else tokens.with_secret(secret)
        return _acting_with(token, request) if token else None

    def _is_local(self, secret: str) -> bool:
        own = self._local_secret
        return own is not None and hmac.compare_digest(secret.encode(), own.encode())


def _bearer_of(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _acting_with(token: Token, request: Request) -> Caller:
    if token.kind is not TokenKind.OPERATOR:
        return Caller(token.brand, token)
    try:
        return Caller(checked_name("brand", request.headers.get("x-brand") or token.brand), token)
    except BadInput as error:
        raise Refused(422, str(error), "X-Brand") from None


def _unknown(message: str) -> Refused:
    return Refused(401, message, headers={"WWW-Authenticate": "Bearer"})
