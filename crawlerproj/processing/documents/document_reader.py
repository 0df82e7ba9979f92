"""Decides when a child process is replaced, and whether a file caused it to crash."""

import signal
import threading

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.documents.child_process import Child, ChildEnded
from crawlerproj.processing.documents.child_protocol import Document, Limits, Reason, can_read

# Native parsers abort when they are refused memory; a kernel that is short of it sends SIGKILL.
_OUT_OF_MEMORY = {signal.SIGABRT, signal.SIGILL, signal.SIGKILL, signal.SIGTRAP}
_FROM_OUTSIDE = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}


class DocumentReader:
    """Reads one file at a time. Any thread may call it."""

    def __init__(self, *, seconds: float, memory_bytes: int, ocr: bool, ocr_languages: str) -> None:
        self._limits = Limits(seconds, memory_bytes, ocr, ocr_languages)
        self._child: Child | None = None
        self._closed = False
        self._busy = threading.Lock()

    def read(self, body: bytes, media_type: str) -> Document:
        """Return the parsed file. Anything wrong with the file is in the result's `problem`.

        `Unavailable` is raised only for faults on our side: no child can run, or `close` was
        called.
        """
        if not can_read(media_type):
            return Document.failed(Reason.UNSUPPORTED, f"There is no reader for {media_type!a}.")
        if len(body) > self._limits.memory_bytes:
            return self._too_large()
        with self._busy:
            try:
                return self._attempt(body, media_type)
            except ChildEnded:
                pass  # The crash may have had nothing to do with this file, so try again.
            try:
                return self._attempt(body, media_type)
            except ChildEnded as end:
                return self._verdict(end)

    def close(self) -> None:
        """End the child, without waiting for the file that it is reading."""
        self._closed = True
        if child := self._child:
            child.kill()
        with self._busy:
            self._discard_child()

    def _attempt(self, body: bytes, media_type: str) -> Document:
        if self._closed:
            raise Unavailable("The document reader is closed.")
        self._child = self._child or Child(self._limits)
        try:
            document = self._child.ask(body, media_type)
        except TimeoutError:
            self._discard_child()
            detail = f"Reading took more than {self._limits.seconds:g} s."
            return Document.failed(Reason.TIMEOUT, detail)
        except BaseException:
            self._discard_child()
            raise
        if document.problem and document.problem.reason in (Reason.TOO_LARGE, Reason.TIMEOUT):
            self._discard_child()
        return document

    def _verdict(self, end: ChildEnded) -> Document:
        if self._closed or not end.was_ready or end.signal_number in _FROM_OUTSIDE:
            raise Unavailable(f"The process that reads documents cannot run: {end}")
        if end.signal_number in _OUT_OF_MEMORY:
            return self._too_large()
        return Document.failed(Reason.BROKEN, f"The parser crashed twice on this file: {end}")

    def _too_large(self) -> Document:
        return Document(problem=self._limits.out_of_memory())

    def _discard_child(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()
