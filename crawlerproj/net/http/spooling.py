"""Keeps large bodies on disk, and lets only a few into memory at a time."""

import asyncio
import contextlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import IO

logger = logging.getLogger(__name__)
SMALL_BYTES = 1_000_000
_MOST_INSTEAD_OF_ON_DISK = 256_000_000
_BUDGET_BYTES = 64_000_000
_PIECE_BYTES = 256 * 1024
_TICK_S = 0.01
_PATIENCE_TICKS = 200


class NoTemporarySpace(OSError):
    pass


class Spool:
    """Buffers a body in memory, or in a temporary file once it is large.

    Always close it: a traceback that refers to it would keep its bytes until the garbage collector
    runs.
    """

    _instead_of_on_disk = 0  # The bytes of all spools that the disk had no room for.
    _has_warned = False

    def __init__(self) -> None:
        self.size = 0
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._refusal: OSError | None = None
        self._kept = 0

    def add(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self.size += len(piece)
        if self.size > SMALL_BYTES and not self._refusal:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.seek(0, 2)
                self._file.writelines(self._pieces)
                self._file.flush()
                self._pieces.clear()
            except OSError as error:
                self._leave_the_disk(error)
        if self._refusal:
            Spool._instead_of_on_disk += self.size - self._kept
            self._kept = self.size
            if Spool._instead_of_on_disk > max(_MOST_INSTEAD_OF_ON_DISK, 2 * self.size):
                raise NoTemporarySpace(self._refusal.errno, self._refusal.strerror)

    def _leave_the_disk(self, error: OSError) -> None:
        self._refusal = OSError(error.errno, error.strerror)
        if self._file and (written := self.size - sum(map(len, self._pieces))):
            self._pieces.insert(0, os.pread(self._file.fileno(), written, 0))
        self._close_the_file()
        if not Spool._has_warned:
            Spool._has_warned = True
            logger.warning(
                "The temporary folder (TMPDIR) takes no more: %s. Large bodies wait in memory.",
                (error.strerror or "it cannot be written").lower(),
            )

    def pieces(self) -> Iterator[bytes]:
        yield from self._pieces
        if self._file:
            self._file.seek(0)
            while piece := self._file.read(_PIECE_BYTES):
                yield piece

    def whole(self) -> bytes:
        if self._file:
            self._file.seek(0)
            return self._file.read(self.size)
        return b"".join(self._pieces)

    def close(self) -> None:
        self._pieces.clear()
        self._close_the_file()
        Spool._instead_of_on_disk -= self._kept
        self.size = self._kept = 0

    def _close_the_file(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # Closing flushes, which fails again on a full disk.
                self._file.close()
        self._file = None


class MemoryBudget:
    """Limits the total size of the large bodies in memory.

    A body that is held for long stops counting, because its holder may be waiting for another body.
    The more bytes are exempted in this way, the longer the wait before the next exemption.
    """

    def __init__(self, congested: Callable[[], bool]) -> None:
        self._congested = congested
        self._counted: dict[object, int] = {}
        self._exempted: dict[object, int] = {}
        self._queue = asyncio.Lock()

    async def admit(self, size: int, until_done: contextlib.ExitStack) -> None:
        if self._congested() or not self._fits(size):
            async with self._queue:
                await self._wait_for_room(size)
        ticket = object()
        self._counted[ticket] = size
        until_done.callback(self._release, ticket)

    async def _wait_for_room(self, size: int) -> None:
        # The wait is counted in ticks, not seconds, because holders cannot finish while the loop is
        # busy.
        ticks = 0
        while (congested := self._congested()) or not self._fits(size):
            ticks = 0 if congested else ticks + 1
            if ticks > _PATIENCE_TICKS * 2 ** (sum(self._exempted.values()) / _BUDGET_BYTES):
                self._exempted |= self._counted
                self._counted.clear()
            await asyncio.sleep(_TICK_S)

    def _fits(self, size: int) -> bool:
        return not self._counted or sum(self._counted.values()) + size <= _BUDGET_BYTES

    def _release(self, ticket: object) -> None:
        self._counted.pop(ticket, None)
        self._exempted.pop(ticket, None)
