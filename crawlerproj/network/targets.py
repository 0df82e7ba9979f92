"""Keeps the address rule for requests that a proxy connects, as far as it can be seen from here."""

import asyncio
import socket
import time
from ipaddress import ip_address

from crawlerproj.policy.addresses import Address

_REMEMBERED_S = 60
_MOST_REMEMBERED = 10_000


class Targets:
    def __init__(self) -> None:
        self._lookups: dict[str, tuple[float, asyncio.Future[list[Address]]]] = {}

    async def addresses_of(self, host: str) -> list[Address]:
        """Empty for a name that only the proxy may know."""
        until, lookup = self._lookups.get(host, (0, None))
        if lookup is None or until < time.monotonic():
            if len(self._lookups) >= _MOST_REMEMBERED:
                self._lookups.clear()
            lookup = asyncio.get_running_loop().run_in_executor(None, _look_up, host)
            self._lookups[host] = time.monotonic() + _REMEMBERED_S, lookup
        return await asyncio.shield(lookup)


def _look_up(host: str) -> list[Address]:
    try:
        return [ip_address(host)]
    except ValueError:
        pass
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return [ip_address(address[0]) for *_, address in found]
