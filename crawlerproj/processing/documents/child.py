"""Runs in the child process: it sets its own limits, then reads files until its parent exits."""

import fcntl
import json
import os
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from crawlerproj.processing.documents.child_protocol import READY, Limits, Request
from crawlerproj.processing.documents.parsers import parse


def serve(settings: dict[str, Any], parent_pipe: int) -> None:
    limits = Limits(**settings)
    _end_with_parent(parent_pipe)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    answers.write(READY)
    answers.flush()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # We are under a lower limit already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_bytes, limits.memory_bytes))
    requests = sys.stdin.buffer
    try:
        for line in requests:
            request = Request(**json.loads(line))
            answers.write(parse(requests.read(request.size), request.media_type, limits).as_line())
            answers.flush()
    except MemoryError:
        os.abort()  # The native parsers abort too, so the parent handles both cases alike.


def _end_with_parent(parent_pipe: int) -> None:
    """Have the kernel signal our whole group when the pipe closes.

    On Linux SIGIO is fatal, so this works even while a parser holds the interpreter's lock.
    """
    if sys.platform == "linux":
        signal.signal(signal.SIGIO, signal.SIG_DFL)
    else:
        signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    fcntl.fcntl(parent_pipe, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(parent_pipe, fcntl.F_SETFL, os.O_ASYNC)
