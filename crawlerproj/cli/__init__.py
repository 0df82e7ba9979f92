"""The `crawlerproj` command."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from crawlerproj.cli.fast_startup import run_and_exit_quickly, start_quickly
from crawlerproj.cli.terminal import log_to_stderr, on_stop_signals, say
from crawlerproj.core.model.errors import CrawlerprojError

INTERRUPTED = 130
_BROKEN_PIPE = 141


def run() -> NoReturn:
    run_and_exit_quickly(main)


def main(argv: Sequence[str] | None = None) -> int:
    start_quickly()
    on_stop_signals(signal.default_int_handler)
    try:
        from crawlerproj.cli.parser import parse

        arguments = parse(argv)
        log_to_stderr()
        code: int = arguments.handler(arguments)
        sys.stdout.flush()
    except CrawlerprojError as error:
        say(f"crawlerproj: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # As with `crawlerproj pages NAME | head`.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return code
