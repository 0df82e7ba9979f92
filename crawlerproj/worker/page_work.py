"""Decides where the CPU work for a response is done, so that it holds up no other crawler."""

import asyncio
import time
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar, TypeVarTuple

from crawlerproj.core.policy.fair_shares import Account, FairShares
from crawlerproj.worker.cpu_turns import CpuTurns
from crawlerproj.worker.parser_pool import ParserPool

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
LARGE_BYTES = 1_000_000
_LONGEST_SHARED_S = 0.04
_LONGEST_ALONE_S = 0.5  # Only heartbeats and timeouts suffer if the process serves one crawler.
_USUAL_S_PER_BYTE = 6e-8
_TRANSFER_S_PER_BYTE = 1e-8  # This stands for receiving, hashing, compressing and storing.
_MOST_REMEMBERED = 10_000


class Owner(Protocol):
    @property
    def account(self) -> Account: ...

    def set_aside(self, size: int) -> None:
        """Note that a response of this size has to wait for the CPU or for memory."""


class PageWork:
    def __init__(self, *, shared: bool) -> None:
        """`shared` means that the process serves many crawlers, which then take turns."""
        self._shares = FairShares()
        self._turns = CpuTurns(self._shares) if shared else None
        self._pool = ParserPool(self._shares)
        self._longest_s = _LONGEST_SHARED_S if shared else _LONGEST_ALONE_S
        self._dearer: dict[tuple[Account, object], float] = {}  # The values are seconds a byte.

    async def in_turn(self, owner: Owner, work: Callable[[], Result], size: int = 0) -> Result:
        """Run short work that may use and change the process's state."""
        if self._turns is None:
            return work()
        if not self._turns.is_free:
            owner.set_aside(size)
        return await self._turns.run(owner.account, work)

    async def in_turns(self, owner: Owner, steps: Iterator[list[Result]]) -> list[Result]:
        """Take each step in a turn of its own, and join what they yield."""
        results: list[Result] = []
        while (more := await self.in_turn(owner, lambda: next(steps, None))) is not None:
            results += more
        return results

    async def compute(
        self,
        owner: Owner,
        size: int,
        function: Callable[[*Arguments], Result],
        *arguments: *Arguments,
        dearness: float = 1,
    ) -> Result:
        """Call a pure function on `size` bytes: here if that looks quick, or else in a child.

        A byte is expected to cost `dearness` times as much as one of an ordinary page, or what it
        has lately cost this crawler.
        """
        key, usual = (owner.account, function), dearness * _USUAL_S_PER_BYTE
        per_byte = max(usual, self._dearer.get(key, 0))
        result: Result
        if size * per_byte > self._longest_s:
            owner.set_aside(size)
            result, cpu_s = await self._pool.call(owner.account, function, arguments)
        else:
            result, cpu_s = await self.in_turn(owner, lambda: _timed(function, *arguments), size)
        measured = cpu_s / max(size, 1) if cpu_s > self._longest_s else 0
        self._dearer.pop(key, None)
        if (per_byte := max(measured, 0.9 * per_byte)) > usual:
            self._dearer[key] = per_byte
            if len(self._dearer) > _MOST_REMEMBERED:
                del self._dearer[next(iter(self._dearer))]
        return result

    def note_received(self, owner: Owner, size: int) -> None:
        if self._turns:
            self._shares.charge(*owner.account, size * _TRANSFER_S_PER_BYTE, now=time.monotonic())

    def close(self) -> None:
        self._pool.close()


async def in_thread_if_large(
    size: int, function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Call native code that releases the interpreter's lock, as hashing and compression do."""
    if size > LARGE_BYTES:
        return await asyncio.to_thread(function, *arguments)
    return function(*arguments)


def _timed(
    function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> tuple[Result, float]:
    started = time.thread_time()
    return function(*arguments), time.thread_time() - started
