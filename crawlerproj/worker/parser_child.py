"""Runs in a parser process: it calls the functions that its parent sends, until that exits."""

import os
import pickle
import time
from typing import BinaryIO

_NICENESS = 5


def serve() -> None:
    os.nice(_NICENESS)  # The parent's event loop serves every brand, so it goes first.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    calls = open(0, "rb")  # noqa: SIM115
    while calls.peek(1):
        answers.write(_answer(calls))
        answers.flush()


def _answer(calls: BinaryIO) -> bytes:
    function, arguments = pickle.load(calls)
    started = time.process_time()
    try:
        result, error = function(*arguments), None
    except Exception as raised:
        result, error = None, raised
    except BaseException as panic:
        result, error = None, RuntimeError(repr(panic))
    return pickle.dumps((result, error, time.process_time() - started), pickle.HIGHEST_PROTOCOL)
