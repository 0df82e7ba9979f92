"""Runs turns of reading, embedding and summarizing in child processes.

So a page that takes long, holds the interpreter's lock or crashes costs no other crawler anything.
"""

import contextlib
import importlib
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.policy.turns import Turn
from crawlerproj.processing.forker import Forker
from crawlerproj.processing.processor import Processor
from crawlerproj.processing.text.block_model import shipped_model
from crawlerproj.stores.backends import Backends

READ, EMBED, SUMMARIZE = KINDS = "read", "embed", "summarize"
_EMBEDDING_TURN_S = 2
_SPARES_END_AFTER_S = 60


class TurnResult(NamedTuple):
    failure: str | None = None
    bytes_read: int = 0


class Runners:
    """Make it before any thread or connection. Any thread may then call `run`."""

    def __init__(self, settings: Settings, *, warns: bool) -> None:
        self._forker = Forker(partial(_import_ahead, settings), partial(_serve, settings, warns))
        self._idle: dict[str, list[tuple[Connection, float]]] = {kind: [] for kind in KINDS}
        self._lock = threading.Lock()

    def run(self, turn: Turn) -> TurnResult:
        idle = self._idle[turn.kind]
        try:
            with self._lock:
                runner = idle.pop()[0] if idle else self._forker.start_child()
            runner.send(turn)
            result: TurnResult = runner.recv()
        except (EOFError, OSError):
            return TurnResult(f"A process died while it worked on pages of the brand {turn.brand}")
        if turn.kind == SUMMARIZE:
            runner.close()  # It is rare work, and leaves much memory behind.
        else:
            with self._lock:
                idle.append((runner, time.monotonic()))
        return result

    def tend(self) -> None:
        """End the runners that have long been spare. Raise if no more can be started."""
        if not self._forker.is_alive():
            raise CrawlerprojError("the processor has lost the process that starts its children")
        with self._lock:
            for idle in self._idle.values():
                while len(idle) > 1 and time.monotonic() - idle[0][1] > _SPARES_END_AFTER_S:
                    idle.pop(0)[0].close()

    def close(self) -> None:
        with self._lock:
            self._forker.close()


def failure_of(backends: Backends, job: Callable[[], object]) -> str | None:
    """Do the job. Return what it raised or, if it returns a text, that cause of its failure."""
    try:
        result = job()
    except CrawlerprojError as error:
        with contextlib.suppress(CrawlerprojError):
            backends.revive()
        return str(error).rstrip(".")
    except Exception as error:
        return f"The processor failed ({error!r:.200})"
    return result if isinstance(result, str) else None


def _import_ahead(settings: Settings) -> None:
    """Load once what each runner would otherwise load during its first turn."""
    index = "server_index" if settings.search_url else "embedded_index"
    importlib.import_module(f"crawlerproj.stores.search.{index}")
    if (settings.content_store or "").lower().startswith("s3://"):
        importlib.import_module("crawlerproj.stores.records.s3")
    shipped_model()


def _serve(settings: Settings, warns: bool, pipe: Connection) -> None:
    backends = Backends(settings)
    with contextlib.closing(Processor(backends, warns=warns)) as processor:
        steps: dict[str, Callable[[str], object]] = {
            READ: processor.step,
            EMBED: partial(_embed, backends),
            SUMMARIZE: partial(_summarize, backends),
        }
        while True:
            turn, before = pipe.recv(), processor.bytes_read
            failure = failure_of(backends, partial(steps[turn.kind], turn.crawler))
            pipe.send(TurnResult(failure, processor.bytes_read - before))


def _embed(backends: Backends, crawler: str) -> bool:
    from crawlerproj.processing.embedding.embedder import embed_for_a_while

    return embed_for_a_while(backends, crawler, _EMBEDDING_TURN_S, threads=1)


def _summarize(backends: Backends, crawler: str) -> None:
    from crawlerproj.processing.summaries.summarizer import summarize

    summarize(backends, crawler)
