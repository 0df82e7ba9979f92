"""Looks host names up, in threads of their own, so that a slow name holds up nothing else."""

import asyncio
import socket
import time
from concurrent.futures import Future, ThreadPoolExecutor
from ipaddress import ip_address

from crawlerproj.core.policy.address_rule import Address

_REMEMBERED_S = 300
_MOST_REMEMBERED = 50_000
_THREADS = ThreadPoolExecutor(256, "dns")  # The threads are started only as needed.
_lookups: dict[str, tuple[float, Future[list[Address]]]] = {}


async def addresses_of(host: str) -> list[Address]:
    """Return a host's addresses, or [] if it is not found. A failure is cached only briefly."""
    until, lookup = _lookups.get(host, (0, None))
    now = time.monotonic()
    failed = lookup and lookup.done() and not lookup.result()
    if lookup is None or now > until or (failed and now > until - _REMEMBERED_S + 0.5):
        if len(_lookups) >= _MOST_REMEMBERED:
            _lookups.clear()
        lookup = _THREADS.submit(look_up, host)
        _lookups[host] = now + _REMEMBERED_S, lookup
    return lookup.result() if lookup.done() else await asyncio.shield(asyncio.wrap_future(lookup))


def look_up(host: str) -> list[Address]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return []
    return [ip_address(address[0]) for *_, address in found]
