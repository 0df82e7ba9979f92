"""Spares the command's own process work that libraries do at its start and its end."""

import atexit
import gc
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

_MONGO_WITH_TLS = re.compile(r"mongodb\+srv:|mongodb:.*(tls|ssl)", re.IGNORECASE)


def start_quickly(argv: Sequence[str]) -> None:
    gc.set_threshold(200_000)  # Imports make many objects and little garbage.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every package.
    if not any(map(_MONGO_WITH_TLS.search, [*argv, *os.environ.values()])):
        # PyMongo can do without. It wants this only to check certificates for revocation.
        sys.modules.setdefault("pymongo.pyopenssl_context", None)  # type: ignore[arg-type]


def run_and_leave_quickly(main: Callable[[], int]) -> NoReturn:
    """After the exit handlers Python would take every module apart, to no effect outside."""
    code: int | None = None

    @atexit.register  # First, so that it runs last.
    def leave() -> None:
        if code is not None:
            logging.shutdown()
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    code = main()
    # It waits up to half a second for daemon threads to wake from their sleep.
    monitors = sys.modules.get("pymongo.synchronous.monitor")
    if join_threads := getattr(monitors, "_shutdown_resources", None):
        atexit.unregister(join_threads)
    sys.exit(code)
