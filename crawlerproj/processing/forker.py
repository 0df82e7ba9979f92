"""Starts child processes in milliseconds, by forking one that has done the imports."""

import contextlib
import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

_FORKING = multiprocessing.get_context("fork")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STOP_S = 3


class Forker:
    """Make it before any thread or connection. Its children end with this process, however it ends.

    The fork server of `multiprocessing` would import everything again, and leave its children
    running after a kill.
    """

    def __init__(self, prepare: Callable[[], None], serve: Callable[[Connection], None]) -> None:
        self._requests, theirs = _FORKING.Pipe()
        self._server = _FORKING.Process(target=self._fork_on_request, args=(theirs, prepare, serve))
        gc.freeze()  # A collection would copy the memory that the processes share.
        self._server.start()
        theirs.close()

    def start_child(self) -> Connection:
        """Return the pipe to a new child that runs `serve`. Raise OSError if none can start."""
        ours, theirs = _FORKING.Pipe()
        with theirs:
            send_handle(self._requests, theirs.fileno(), self._server.pid)
        return ours

    def is_alive(self) -> bool:
        return self._server.is_alive()

    def close(self) -> None:
        self._requests.close()
        self._server.join()

    def _fork_on_request(
        self, requests: Connection, prepare: Callable[[], None], serve: Callable[[Connection], None]
    ) -> None:
        _on_stop_signals(lambda *_: None)
        self._requests.close()
        prepare()
        gc.freeze()
        try:
            with contextlib.suppress(EOFError, ConnectionError):
                while True:
                    handle = recv_handle(requests)
                    _FORKING.Process(target=_run_child, args=(serve, handle, requests)).start()
                    os.close(handle)
        finally:
            _stop_children()


def _run_child(serve: Callable[[Connection], None], handle: int, inherited: Connection) -> None:
    def interrupt_once(*_: object) -> None:
        # Ctrl-C is followed by our own signal, which must not interrupt the release of a claim.
        _on_stop_signals(lambda *_: None)
        raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt, EOFError, ConnectionError):
        _on_stop_signals(interrupt_once)
        inherited.close()
        os.set_inheritable(handle, False)
        try:
            serve(Connection(handle))
        finally:
            _on_stop_signals(lambda *_: None)


def _stop_children() -> None:
    children, deadline = multiprocessing.active_children(), time.monotonic() + _STOP_S
    for child in children:
        child.terminate()
    for child in children:
        child.join(max(deadline - time.monotonic(), 0))
        child.kill()


def _on_stop_signals(handler: Callable[..., None]) -> None:
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As SIGHUP is under nohup.
            signal.signal(number, handler)
