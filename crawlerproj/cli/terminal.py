"""Writes output for people and for programs. Crawled text can never control the terminal."""

import contextlib
import json
import logging
import re
import signal
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from types import FrameType

# This matches control characters except the newline, text direction overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_COLUMN = 70
_LONGEST_VALUE = 200


def safe(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # A terminal that was closed must not stop a drain.
        print(safe(message), file=sys.stderr, flush=True)


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(safe(text).encode(encoding, "replace").decode(encoding))


def show_json(value: Mapping[str, object]) -> None:
    print(json.dumps(value))


def show_fields(fields: Mapping[str, object]) -> None:
    """Print each field on one indented line, and cut long values."""
    for name, value in fields.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        cut = "…" * (len(text) > _LONGEST_VALUE)
        show("  " + " ".join(f"{name}: {text[:_LONGEST_VALUE]}{cut}".split()))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Print a table as its rows arrive, and return the row count. The first rows set the widths."""
    cells = ([("" if cell is None else str(cell)) for cell in row] for row in rows)
    first = list(islice(cells, 200))
    if not first:
        return 0
    widths = [
        min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(headings, *first, strict=True)
    ]
    count = -1
    for row in chain([headings], first, cells):
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
        count += 1
    return count


def on_stop_signals(handler: Callable[[int, FrameType | None], object]) -> None:
    """Call `handler` on SIGINT, SIGTERM and SIGHUP.

    SIGINT is handled even if a background job inherited it as ignored, but SIGHUP stays ignored
    under nohup.
    """
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    for number in (signal.SIGINT, signal.SIGTERM, *hangup):
        signal.signal(number, handler)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def amount(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


class _Stderr(logging.Handler):
    """Looks stderr up for each line, because the live display swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("crawlerproj") or record.levelno >= logging.WARNING:
            say(self.format(record))


def log_to_stderr() -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING, handlers=[_Stderr()])
    logging.getLogger("crawlerproj").setLevel(logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # urllib3 warns of each retry.


def stamp_log_lines() -> None:
    """Add the time and process id to log lines, for a process that runs for days beside others."""
    for handler in logging.root.handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(message)s", "%F %T"))
