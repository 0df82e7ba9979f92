"""Runs short pieces of work on the event loop, in fair order and with rests between them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from crawlerproj.core.policy.fair_shares import Account, FairShares

Result = TypeVar("Result")
_SLICE_S = 0.005
# A request takes many rounds of the loop to be sent and answered, and a rest lets them all pass.
_REST_S = 0.001


class CpuTurns:
    def __init__(self, shares: FairShares) -> None:
        self._shares = shares
        self._waiting: dict[Account, deque[tuple[Callable[[], Any], asyncio.Future[Any]]]] = {}
        self._used_s = 0.0
        self._rest: asyncio.TimerHandle | None = None

    @property
    def is_free(self) -> bool:
        return not self._waiting and self._used_s < _SLICE_S

    async def run(self, account: Account, work: Callable[[], Result]) -> Result:
        if self.is_free:
            return self._charged(account, work)
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(account, deque()).append((work, done))
        return await done

    def _charged(self, account: Account, work: Callable[[], Result]) -> Result:
        started = time.monotonic()
        try:
            return work()
        finally:
            now = time.monotonic()
            self._used_s += now - started
            self._shares.charge(*account, now - started, now=now)
            if self._rest:
                self._rest.cancel()
            self._rest = asyncio.get_running_loop().call_later(_REST_S, self._run_a_slice)

    def _run_a_slice(self) -> None:
        self._used_s, self._rest = 0, None
        while self._waiting and self._used_s < _SLICE_S:
            now = time.monotonic()
            account = min(self._waiting, key=lambda each: self._shares.rank(*each, now=now))
            work, done = self._waiting[account].popleft()
            if not self._waiting[account]:
                del self._waiting[account]
            if not done.cancelled():
                try:
                    done.set_result(self._charged(account, work))
                except BaseException as error:  # A panic in a native parser is no Exception.
                    done.set_exception(error)
