"""Starts, talks to and ends one child process that parses documents."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict

from crawlerproj.core.model.environment import import_places
from crawlerproj.processing.documents.child_protocol import READY, Document, Limits, Request

_START_SECONDS = 60
_MAX_ANSWER_BYTES = 16 << 20
_INHERITED = ("LD_LIBRARY_PATH", "PATH", "PYTHONHOME", "TESSDATA_PREFIX")
_PROGRAM = """\
import json, sys
try:
    sys.path[:], limits, parent_pipe = json.loads(sys.argv[1])
    from crawlerproj.processing.documents.child import serve
except Exception as error:
    print(ascii(error))
else:
    serve(limits, parent_pipe)
"""


class ChildEnded(Exception):
    def __init__(self, cause: str, *, was_ready: bool, signal_number: int | None = None) -> None:
        super().__init__(cause)
        self.was_ready = was_ready
        self.signal_number = signal_number


class Child:
    def __init__(self, limits: Limits) -> None:
        self._seconds = limits.seconds
        self._ready = False
        try:
            with ExitStack() as ours, ExitStack() as theirs:
                self._socket, channel = socket.socketpair()
                ours.enter_context(self._socket)
                theirs.enter_context(channel)
                # Nothing is written to this pipe. It closes when the parent exits for any reason.
                parent_pipe, held_end = os.pipe()
                ours.callback(os.close, held_end)
                theirs.callback(os.close, parent_pipe)
                self._process = _start(limits, channel, parent_pipe)
                self._files = ours.pop_all()
        except OSError as error:
            raise ChildEnded(str(error), was_ready=False) from error

    def ask(self, body: bytes, media_type: str) -> Document:
        """Return the parsed file. After `TimeoutError` or `ChildEnded`, this child is unusable."""
        if not self._ready:
            self._await_ready()
        deadline = time.monotonic() + self._seconds
        try:
            for part in (Request(media_type[:200], len(body)).as_line(), body):
                self._wait_until(deadline)
                self._socket.sendall(part)
            return Document.from_line(self._receive_line(deadline))
        except (ConnectionError, ValueError, LookupError, TypeError) as error:
            raise self._ended() from error

    def kill(self) -> None:
        """End the child and its Tesseract."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._files.close()

    def _await_ready(self) -> None:
        try:
            first_line = self._receive_line(time.monotonic() + _START_SECONDS)
        except TimeoutError as error:
            raise ChildEnded(f"not ready after {_START_SECONDS} s", was_ready=False) from error
        except ConnectionError as error:
            raise self._ended() from error
        if first_line != READY:
            raise ChildEnded(first_line.decode(errors="replace").strip()[:300], was_ready=False)
        self._ready = True

    def _receive_line(self, deadline: float) -> bytes:
        line = bytearray()
        while not line.endswith(b"\n"):
            self._wait_until(deadline)
            piece = self._socket.recv(1 << 18)
            if not piece or len(line) > _MAX_ANSWER_BYTES:
                raise ConnectionError
            line += piece
        return bytes(line)

    def _wait_until(self, deadline: float) -> None:
        if (seconds := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(seconds)

    def _ended(self) -> ChildEnded:
        # Our own SIGKILL must not hide the status of a child that is on its way out.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.close()
        status = self._process.returncode
        if status >= 0:
            return ChildEnded(f"exit status {status}", was_ready=self._ready)
        return ChildEnded(f"signal {-status}", was_ready=self._ready, signal_number=-status)


def _start(limits: Limits, channel: socket.socket, parent_pipe: int) -> subprocess.Popen[bytes]:
    places = import_places()
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, json.dumps([places, asdict(limits), parent_pipe])],
        stdin=channel.fileno(),
        stdout=channel.fileno(),
        stderr=subprocess.DEVNULL,
        pass_fds=[parent_pipe],
        env=inherited | {"OMP_THREAD_LIMIT": "1", "PYTHONUTF8": "1"},
        start_new_session=True,  # Ctrl-C is for the parent, which may want the file finished.
    )
