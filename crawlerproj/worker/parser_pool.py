"""Calls pure functions in child processes. A thread would still hold the interpreter's lock."""

import asyncio
import contextlib
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from crawlerproj.core.model.environment import python_path
from crawlerproj.core.policy.fair_shares import Account, FairShares

_MOST_PROCESSES = 3
_LONGEST_IDLE_S = 30
_PROGRAM = "from crawlerproj.worker.parser_child import serve; serve()"
_Answer = tuple[Any, Exception | None, float]


class ParserDied(Exception):
    pass


class ParserPool:
    """A brand has one process at a time, so that its pages keep no other brand's waiting."""

    def __init__(self, shares: FairShares) -> None:
        self._shares = shares
        self._waiting: dict[asyncio.Future[None], Account] = {}
        self._busy: set[str] = set()
        self._idle: dict[_Parser, asyncio.TimerHandle] = {}

    async def call(
        self, account: Account, function: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> tuple[Any, float]:
        """Return the function's result, and the CPU seconds that it took."""
        turn = asyncio.get_running_loop().create_future()
        self._waiting[turn] = account
        self._give_turns()
        try:
            await turn
            try:
                result, error, cpu_s = await self._ask(function, arguments)
            except ParserDied:  # It may have been killed for a cause other than this page.
                result, error, cpu_s = await self._ask(function, arguments)
            self._shares.charge(*account, cpu_s, now=time.monotonic())
        finally:
            if self._waiting.pop(turn, None) is None:
                self._busy.remove(account.brand)
                self._give_turns()
        if error:
            raise error
        return result, cpu_s

    def close(self) -> None:
        for parser in list(self._idle):
            self._end_idle(parser)

    def _give_turns(self) -> None:
        now = time.monotonic()
        ranked = sorted(self._waiting.items(), key=lambda w: self._shares.rank(*w[1], now=now))
        for turn, account in ranked:
            is_free = len(self._busy) < _MOST_PROCESSES and account.brand not in self._busy
            if is_free and not turn.cancelled():
                del self._waiting[turn]
                self._busy.add(account.brand)
                turn.set_result(None)

    async def _ask(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Answer:
        if self._idle:
            parser, timer = self._idle.popitem()
            timer.cancel()
        else:
            parser = await asyncio.to_thread(_Parser)
        try:
            answer = await asyncio.to_thread(parser.ask, function, arguments)
        except BaseException:
            parser.end()
            raise
        loop = asyncio.get_running_loop()
        self._idle[parser] = loop.call_later(_LONGEST_IDLE_S, self._end_idle, parser)
        return answer

    def _end_idle(self, parser: "_Parser") -> None:
        self._idle.pop(parser).cancel()
        parser.end()


class _Parser:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | python_path(),
            start_new_session=True,  # Ctrl-C is for the parent, which wants the page finished.
        )

    def ask(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Answer:
        calls, answers = self._process.stdin, self._process.stdout
        assert calls and answers
        try:
            pickle.dump((function, arguments), calls, pickle.HIGHEST_PROTOCOL)
            calls.flush()
            answer: _Answer = pickle.load(answers)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise ParserDied from error
        return answer

    def end(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError), self._process:  # This closes its pipes, and reaps it.
            pass
