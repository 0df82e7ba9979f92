"""Reads the Redis address from the settings, in any form that scrapy-redis accepts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

# These parameters are dropped because the frontier sets them itself and reads replies as bytes.
_NOT_PASSED_ON = ("redis_cls", "decode_responses", "retry_on_timeout", "encoding")


@dataclass(frozen=True, slots=True)
class RedisAddress:
    url: str = field(repr=False)
    params: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def named_by(
        cls,
        url: str | None,
        host: str | None,
        port: int | None,
        db: int | None,
        given: Mapping[str, Any],
    ) -> Self | None:
        """Return the address that the settings give, or None. A URL overrides host and port."""
        params = {key: value for key, value in given.items() if key not in _NOT_PASSED_ON}
        url, host = url or params.get("url"), host or params.get("host")
        port, path = port or params.get("port"), params.get("unix_socket_path")
        scheme = "rediss" if params.get("ssl") else "redis"
        for key in ("url", "host", "port", "unix_socket_path", "ssl"):
            params.pop(key, None)
        if db is not None:
            params["db"] = db
        if not url and path:
            url = f"unix://{path}"
        elif not url and (host or port or "password" in params):
            host = f"[{host}]" if host and ":" in host else host
            url = f"{scheme}://{host or 'localhost'}:{port or 6379}"
        return cls(url, params) if url else None
