"""Decides who may search what. It asks the stores about once a second, not for each search."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv6Address

from starlette.requests import Request

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.tokens import Token, TokenKind
from crawlerproj.web.error_responses import Refused
from crawlerproj.web.recent_values import RecentValues
from crawlerproj.web.search_limits import SharedCounts, VisitorCounts

_RECENT_S = 1
_LOGIN_URLS_S = 10


@dataclass(frozen=True, slots=True)
class Searchable:
    crawler: Crawler
    allows: Callable[[str], bool] | None = None


class SearchAdmission:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._recent_tokens = RecentValues[Token | None](_RECENT_S)
        self._recent_caps = RecentValues[int](_RECENT_S)
        self._recent_crawlers = RecentValues[tuple[Crawler, int] | None](_RECENT_S)
        self._recent_login_urls = RecentValues[tuple[frozenset[str] | None]](_LOGIN_URLS_S)
        self._shared, self._visitors = SharedCounts(backends), VisitorCounts()
        self._visitor_key = secrets.token_bytes(16)

    def forget(self) -> None:
        """Make the next search see what has just been saved or revoked through this server."""
        self._recent_tokens.clear()
        self._recent_crawlers.clear()

    async def token_with(self, secret: str) -> Token | None:
        tokens = self._backends.records.tokens
        return await self._recent_tokens.get(secret, lambda: tokens.with_secret(secret))

    def visitor_of(self, request: Request, token: Token) -> bytes:
        """Return a digest that tells visitors apart. Its key exists only in this process."""
        network = _network_of(request.client.host if request.client else "")
        text = f"{token.id} {network}".encode()
        return hashlib.blake2s(text, key=self._visitor_key, digest_size=12).digest()

    async def count(self, brand: str, account: str, token: Token, visitor: bytes) -> None:
        """Count against the narrowest limit first, so that a refused call uses up no wider one."""
        if token.kind is TokenKind.OPERATOR:
            return
        brands, access = self._backends.records.brands, token.access
        cap = await self._recent_caps.get(brand, lambda: brands.caps(brand).calls)
        if access and access.visitor_share < 100:
            most = access.calls_of_a_visitor(cap)
            _refuse_if(self._visitors.count(visitor, most), "one visitor's limit", most)
        if access and access.calls:
            wait_s = await self._shared.count(f"token:{token.id}", access.calls)
            _refuse_if(wait_s, "this token's limit", access.calls)
        _refuse_if(await self._shared.count(account, cap), "the cap", cap)

    async def searchable(self, brand: str, name: str, token: Token) -> Searchable:
        found = await self._recent_crawlers.get((brand, name), lambda: self._load(brand, name))
        if found is None:
            raise Refused(404, f"no crawler is named {name!r:.80}")
        crawler, serial = found
        if token.kind is not TokenKind.SEARCH or (token.access and token.access.behind_login):
            return Searchable(crawler)
        if crawler.may_log_in:
            by_spider = "its spider may crawl behind a login"
            raise _private(crawler, by_spider if crawler.spider else "it crawls behind a login")
        history = self._backends.records.login_history
        (private,) = await self._recent_login_urls.get(
            (crawler.id, serial), lambda: (history.urls_behind_login(crawler.id),)
        )
        if private is None:
            raise _private(crawler, "it last ran behind a login")
        return Searchable(crawler, (lambda url: url not in private) if private else None)

    def _load(self, brand: str, name: str) -> tuple[Crawler, int] | None:
        records = self._backends.records
        crawler = records.crawlers.find(brand, name)
        return (crawler, records.login_history.last_serial(crawler.id)) if crawler else None


def _private(crawler: Crawler, reason: str) -> Refused:
    remedy = "Its owner can allow that, by making a token with behind_login"
    return Refused(403, f"this token may not search {crawler.name}, since {reason}. {remedy}")


def check_origin(request: Request, token: Token) -> None:
    if token.access and token.access.origins:
        # A page on this server's own origin sends no Origin with a GET, but it has a Referer.
        referring = "/".join(request.headers.get("referer", "").split("/")[:3])
        origin = request.headers.get("origin") or referring
        if not token.access.allows_origin(origin):
            sender = f"{origin!r:.100}" if origin else "a request without an Origin header"
            raise Refused(403, f"this token is for other origins, not for {sender}")


def _network_of(address: str) -> str:
    """Return an IPv4 address, or the /64 of an IPv6 one, since a household has all of that."""
    if ":" not in address:
        return address
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or parsed.packed[:8].hex())


def _refuse_if(wait_s: int, limit: str, most: int) -> None:
    if wait_s:
        message = f"{limit} of {most:,} calls a minute is reached"
        raise Refused(429, message, headers={"Retry-After": str(wait_s)})
