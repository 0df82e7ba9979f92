"""What a search token allows. Such a token is public, since it stands in a site's pages."""

import re
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, field_validator

_HOST = re.compile(r"(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
_USUAL_PORTS = {"http": 80, "https": 443}
_FEWEST_VISITOR_CALLS = 20


class SearchAccess(BaseModel, frozen=True, extra="forbid"):
    origins: tuple[str, ...] = Field(
        (),
        max_length=100,
        description="Only pages at these origins may search, such as `https://example.com` or "
        "`https://*.example.com`. Empty: all may.",
    )
    calls: int | None = Field(
        None, ge=1, le=10_000_000, description="Searches a minute. Unset: only the brand's cap."
    )
    visitor_share: int = Field(
        10, ge=1, le=100, description="The percentage of those that one visitor may make."
    )
    behind_login: bool = Field(
        False, description="Also find pages that were crawled behind a login, or by a spider."
    )

    @field_validator("origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(_checked_origin, origins)))

    def allows_origin(self, origin: str) -> bool:
        return not self.origins or any(_covers(allowed, origin) for allowed in self.origins)

    def calls_of_a_visitor(self, brand_cap: int) -> int:
        most = min(self.calls or brand_cap, brand_cap)
        return max(most * self.visitor_share // 100, min(most, _FEWEST_VISITOR_CALLS))


def _covers(allowed: str, origin: str) -> bool:
    scheme, star, domain = allowed.partition("*")
    return origin.startswith(scheme) and origin.endswith(domain) if star else origin == allowed


def _checked_origin(text: str) -> str:
    problem = ValueError("each must look like https://example.com, without a path")
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise problem from None
    host = f"[{host}]" if ":" in host else host
    has_more = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
    if has_more or len(host) > 255 or parts.scheme not in _USUAL_PORTS or not _HOST.fullmatch(host):
        raise problem
    ending = "" if port in (None, _USUAL_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{host}{ending}"
