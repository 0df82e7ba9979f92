"""Shows an execution's progress: as a live line on a terminal, and as plain lines elsewhere."""

import logging
import os
import sys
import time
from abc import ABC, abstractmethod
from collections import deque

from crawlerproj.cli.terminal import safe
from crawlerproj.core.model.execution import Progress

logger = logging.getLogger(__name__)
UPDATE_EVERY_S = 0.25
_RATE_OVER_S = 10


class Display(ABC):
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque(maxlen=round(_RATE_OVER_S / UPDATE_EVERY_S))
        self._done = 0

    def update(self, progress: Progress) -> None:
        # The count is kept from falling, because Redis and a worker count a flush a moment apart.
        now, self._done = time.monotonic(), max(progress.done, self._done)
        if progress.done or progress.queued:
            self._samples.append((now, self._done))
        since, before = self._samples[0] if self._samples else (now, 0)
        rate = (self._done - before) / (now - since) if now > since else 0
        queued = max(progress.done + progress.queued - self._done, 0)
        counts = f"{self._done:,} done, {queued:,} queued, {progress.failed:,} failed"
        self.show(progress, f"{counts}, {rate:.1f} pages/s")

    @abstractmethod
    def show(self, progress: Progress, line: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class PlainDisplay(Display):
    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._next_s = 1.0

    def show(self, progress: Progress, line: str) -> None:
        if (elapsed_s := time.monotonic() - self._started) >= self._next_s:
            self._next_s = elapsed_s + min(max(elapsed_s / 2, 2), 30)
            logger.info("%s%s", line, f"; waiting: {progress.waiting}" if progress.waiting else "")

    def close(self) -> None:
        pass


class LiveDisplay(Display):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__()
        console = Console(stderr=True)
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False
        )

    def show(self, progress: Progress, line: str) -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 1))
        bar = ProgressBar(max(progress.done + progress.queued, 1), progress.done, width=20)
        grid.add_row(bar, Text(line))
        waiting = Text(
            safe(f"waiting: {progress.waiting}") if progress.waiting else "", style="dim"
        )
        self._live.start()
        self._live.update(Group(grid, waiting), refresh=True)

    def close(self) -> None:
        self._live.stop()


def display_for_stderr() -> Display:
    on_a_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return LiveDisplay() if on_a_terminal else PlainDisplay()
