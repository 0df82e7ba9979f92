"""Shortens the start and the end of the command's own process."""

import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn


def start_quickly() -> None:
    gc.set_threshold(200_000)  # Imports make many objects and little garbage.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every package.


def run_and_exit_quickly(main: Callable[[], int]) -> NoReturn:
    """Run `main` and its exit handlers, and exit before Python takes every module apart."""
    code: int | None = None

    def leave() -> None:
        if code is not None:
            logging.shutdown()
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    # Exit handlers run in reverse order. PyMongo's only waits up to half a second for idle daemon
    # threads, so ours is registered after it, and before any that a user's component may add.
    start_quickly()
    importlib.import_module("pymongo")
    atexit.register(leave)
    code = main()
    sys.exit(code)
