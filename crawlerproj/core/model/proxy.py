"""The configured proxy, and the hosts that bypass it."""

import base64
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote_to_bytes, urlsplit

_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*")


@dataclass(frozen=True, slots=True)
class Proxy:
    url: str = field(repr=False)  # The URL has no credentials in it.
    authorization: str | None = field(repr=False)
    bypassed: tuple[str, ...]

    @classmethod
    def named_by(cls, url: str, bypass: str) -> Self:
        """Parse PROXY_URL and PROXY_BYPASS, or raise a ValueError that never quotes `url`."""
        try:
            parts = urlsplit(url.strip())
            usable = (
                parts.scheme in ("http", "https")
                and _HOST.fullmatch((parts.hostname or "").removesuffix("."))
                and parts.port != 0
                and parts.path + parts.query + parts.fragment in ("", "/")
            )
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(
                "PROXY_URL must be http:// or https://, then host:port or user:password@host:port, "
                "with any special character in the user or password percent-encoded"
            )
        authorization = None
        if parts.username or parts.password:
            pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            authorization = "Basic " + base64.b64encode(pair).decode()
        address = parts.netloc.rpartition("@")[2]
        return cls(f"{parts.scheme}://{address}", authorization, _hosts_in(bypass))

    def serves(self, host: str) -> bool:
        return not f".{host.rstrip('.')}".endswith(self.bypassed)


def _hosts_in(bypass: str) -> tuple[str, ...]:
    hosts = []
    for entry in bypass.replace(",", " ").split():
        host = entry.lower().removeprefix("*.").strip(".[]")
        if not _HOST.fullmatch(host):
            raise ValueError(
                "PROXY_BYPASS must list hosts or domains in ASCII, without schemes, ports or "
                f"ranges (got {entry!r:.80})"
            )
        hosts.append(f".{host}")
    return tuple(hosts)
